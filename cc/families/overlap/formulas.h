// The measures of overlap and their derivatives, for every device.
#ifndef TF_ROI_CC_FAMILIES_OVERLAP_FORMULAS_H_
#define TF_ROI_CC_FAMILIES_OVERLAP_FORMULAS_H_

#include <math.h>

#include "cc/core/broadcast.h"
#include "cc/core/figures.h"
#include "cc/families/overlap/dual.h"

namespace tf_roi {

enum class OverlapMode { kIou, kIoa, kGiou, kDiou, kCiou };

// What ciou compares: the arc tangent of width over height. It is 0 for the other modes.
template <typename Real>
TF_ROI_INLINE Real AspectAngle(OverlapMode mode, const Box<Real>& box) {
  if (mode != OverlapMode::kCiou) return 0;
  const double width = box.x2 - box.x1, height = box.y2 - box.y1;
  return width > 0 ? static_cast<Real>(atan2(width, AtLeastZero(height))) : 0;
}

// `turn` is the difference of the boxes' aspect angles. The epsilon is torchvision's.
template <typename Real, typename Value>
TF_ROI_INLINE Value Overlap(OverlapMode mode, const Box<Value>& a, const Box<Value>& b,
                            Value turn) {
  using Held = Constants<Value>;
  using Plain = typename Held::Plain;
  // The second term is 0, or NaN for a box that is not finite.
  if (mode == OverlapMode::kIoa)
    return Ratio(Intersection(a, b), a.area + Held::Lift(Held::Hold(b.area) * 0));
  const Value iou = Iou(a, b);
  if (mode == OverlapMode::kIou) return iou;
  const Value width = AtLeastZero(Max(a.x2, b.x2) - Min(a.x1, b.x1));
  const Value height = AtLeastZero(Max(a.y2, b.y2) - Min(a.y1, b.y1));
  if (mode == OverlapMode::kGiou) return iou - Ratio(width * height - Union(a, b), width * height);
  const Plain epsilon = Plain{} + static_cast<Real>(1e-7), quarter = Plain{} + Real{0.25};
  const Value dx = (a.x1 - b.x1) + (a.x2 - b.x2), dy = (a.y1 - b.y1) + (a.y2 - b.y2);
  const Value diou = iou - Ratio((dx * dx + dy * dy) * Held::Lift(quarter),
                                 width * width + height * height + Held::Lift(epsilon));
  if (mode == OverlapMode::kDiou) return diou;
  const Value mismatch = turn * turn * Held::Lift(Plain{} + static_cast<Real>(4 / (M_PI * M_PI)));
  const Plain weight =
      Held::Hold(mismatch) / (1 - Held::Hold(iou) + Held::Hold(mismatch) + epsilon);
  return diou - Held::Lift(weight) * mismatch;
}

// Of any figures. A rotated box has the first two modes, and a volume the first three.
template <typename Figure, typename Real = RealOf<Figure>>
TF_ROI_INLINE Real OverlapOfFigures(OverlapMode mode, const Figure& a, const Figure& b) {
  if constexpr (kIsUpright<Figure>) {
    return Overlap<Real>(mode, a, b, AspectAngle(mode, a) - AspectAngle(mode, b));
  } else {
    if (mode == OverlapMode::kIoa) {
      return static_cast<Real>(Ratio(Intersection(a, b), IsUsable(b) ? Size(a) : Size(b)));
    }
    if constexpr (std::is_same_v<Figure, Cuboid<Real>>) {
      if (mode == OverlapMode::kGiou) {
        const Real hull = AtLeastZero(Max(a.x2, b.x2) - Min(a.x1, b.x1)) *
                          AtLeastZero(Max(a.y2, b.y2) - Min(a.y1, b.y1)) *
                          AtLeastZero(Max(a.z2, b.z2) - Min(a.z1, b.z1));
        return Iou(a, b) - Ratio(hull - (Size(a) + Size(b) - Intersection(a, b)), hull);
      }
    }
    return Iou(a, b);
  }
}

// The derivatives of the overlap in x1, y1, x2 and y2 of one of its two boxes.
template <typename Real, typename Value>
TF_ROI_INLINE Dual<Value> OverlapSlopes(OverlapMode mode, bool in_first, const Box<Value>& a,
                                        const Box<Value>& b, Value turn) {
  const auto lift = [](const Box<Value>& box, Value seed) TF_ROI_INLINE_LAMBDA {
    const Value o{};
    return BoxFromCorners<Dual<Value>>({box.x1, {seed, o, o, o}}, {box.y1, {o, seed, o, o}},
                                       {box.x2, {o, o, seed, o}}, {box.y2, {o, o, o, seed}});
  };
  const Value first_seed = Value{} + static_cast<Real>(in_first);
  const Box<Dual<Value>> first = lift(a, first_seed), second = lift(b, 1 - first_seed);
  Dual<Value> moving_turn{turn, {}};
  if (mode == OverlapMode::kCiou) {
    // By value. A reference to either would keep both out of a GPU's registers.
    const Box<Dual<Value>> own = lift(in_first ? Box<Value>(a) : Box<Value>(b), Value{} + 1);
    const Dual<Value> width = AtLeastZero(own.x2 - own.x1), height = AtLeastZero(own.y2 - own.y1);
    const Value scale =
        Ratio<Value>(2 * first_seed - 1, width.value * width.value + height.value * height.value);
    moving_turn = Chain<Value>(turn, height.value * scale, width, -width.value * scale, height);
  }
  return Overlap<Real>(mode, first, second, moving_turn);
}

// From a gradient in x1, y1, x2 and y2 to one in a format's four numbers.
template <typename Real>
TF_ROI_INLINE void WriteInFormat(BoxFormat format, const Real (&edges)[4], Real* numbers) {
  TF_ROI_UNROLL
  for (int axis = 0; axis < 2; ++axis) {
    const Real low = edges[axis], high = edges[axis + 2];
    Real* own = numbers + (format.y_first ? 1 - axis : axis);
    own[0] = format.encoding == BoxFormat::kCorners ? low : low + high;
    own[2] = format.encoding == BoxFormat::kCenterAndSize ? (high - low) / 2 : high;
  }
}

struct OverlapSettings {
  bool is_float64;
  BoxFormat format;
  OverlapMode mode;
};

struct OverlapProblem : OverlapSettings {
  BoxBroadcast pairs;
  const void* inputs[2];
  void* result;
};

// For the pairwise form of upright boxes. Each matrix has a gradient of its own for each of its two
// lists of boxes.
struct OverlapGradientProblem : OverlapSettings {
  BoxBroadcast matrices;  // As if each list were one box.
  int64_t lengths[2];
  const void* inputs[2];
  const void* upstream;
  void* gradients[2];

  template <typename Real>
  TF_ROI_INLINE void FindLists(int64_t matrix, const Real* (&lists)[2]) const {
    int64_t offsets[BoxBroadcast::kInputs];
    matrices.Locate(matrix, offsets);
    lists[0] = static_cast<const Real*>(inputs[0]) + offsets[0] * lengths[0];
    lists[1] = static_cast<const Real*>(inputs[1]) + offsets[1] * lengths[1];
  }

  template <typename Real>
  TF_ROI_INLINE const Real* UpstreamOf(int64_t matrix) const {
    return static_cast<const Real*>(upstream) + matrix * lengths[0] * lengths[1];
  }

  template <typename Real>
  TF_ROI_INLINE Real* GradientOf(int side, int64_t matrix) const {
    return static_cast<Real*>(gradients[side]) + 4 * matrix * lengths[side];
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_OVERLAP_FORMULAS_H_
