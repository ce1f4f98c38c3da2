// The measures of overlap, for every device.
#ifndef TF_ROI_CC_FAMILIES_OVERLAP_FORMULAS_H_
#define TF_ROI_CC_FAMILIES_OVERLAP_FORMULAS_H_

#include <math.h>

#include "cc/core/broadcast.h"
#include "cc/core/figures.h"
#include "cc/families/overlap/dual.h"

namespace tf_roi {

enum class OverlapMode { kIou, kIoa, kIos, kGiou, kDiou, kCiou };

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
  if (mode == OverlapMode::kIoa) {
    return Ratio(Intersection(a, b), a.area + Held::Lift(Held::Hold(b.area) * 0));
  }
  if (mode == OverlapMode::kIos) return IntersectionOver(Divisor::kSmaller, a, b);
  const Value iou = Iou(a, b);
  if (mode == OverlapMode::kIou) return iou;
  const Value width = AtLeastZero(Max(a.x2, b.x2) - Min(a.x1, b.x1));
  const Value height = AtLeastZero(Max(a.y2, b.y2) - Min(a.y1, b.y1));
  if (mode == OverlapMode::kGiou) {
    const Value both = SizeOf(Divisor::kUnion, Intersection(a, b), a.area, b.area);
    return iou - Ratio(width * height - both, width * height);
  }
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

// The areas or volumes that the overlap of rotated boxes or of volumes is made of.
template <typename Value>
struct Sizes {
  Value shared, first, second, hull;
};

template <typename Real>
TF_ROI_INLINE Sizes<Real> SizesOf(OverlapMode, const Rotated<Real>& a, const Rotated<Real>& b) {
  return {Intersection(a, b), Size(a), Size(b), 0};
}

template <typename Real>
TF_ROI_INLINE Sizes<Real> SizesOf(OverlapMode mode, const Cuboid<Real>& a, const Cuboid<Real>& b) {
  Sizes<Real> sizes{Intersection(a, b), Size(a), Size(b), 0};
  if (mode == OverlapMode::kGiou) {
    sizes.hull = AtLeastZero(Max(a.x2, b.x2) - Min(a.x1, b.x1)) *
                 AtLeastZero(Max(a.y2, b.y2) - Min(a.y1, b.y1)) *
                 AtLeastZero(Max(a.z2, b.z2) - Min(a.z1, b.z1));
  }
  return sizes;
}

// A rotated box has the first three modes, and a volume the first four.
template <typename Value>
TF_ROI_INLINE Value OverlapOfSizes(OverlapMode mode, const Sizes<Value>& sizes) {
  // The second term is 0, or NaN for a box that is not finite.
  if (mode == OverlapMode::kIoa) {
    return Ratio(sizes.shared, sizes.first + (sizes.second - sizes.second));
  }
  const Divisor divisor = mode == OverlapMode::kIos ? Divisor::kSmaller : Divisor::kUnion;
  const Value whole = SizeOf(divisor, sizes.shared, sizes.first, sizes.second);
  const Value share = Ratio(sizes.shared, whole);
  return mode == OverlapMode::kGiou ? share - Ratio(sizes.hull - whole, sizes.hull) : share;
}

template <typename Figure, typename Real = RealOf<Figure>>
TF_ROI_INLINE Real OverlapOfFigures(OverlapMode mode, const Figure& a, const Figure& b) {
  return OverlapOfSizes(mode, SizesOf(mode, a, b));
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

// Each matrix of overlaps has a gradient of its own for each of its two lists of boxes. Without
// `pairwise`, every pair is a matrix.
struct OverlapGradientProblem : OverlapSettings {
  BoxBroadcast matrices;  // As if each list were one box.
  int64_t lengths[2];
  const void* inputs[2];
  const void* upstream;
  void* gradients[2];

  TF_ROI_INLINE bool has_single_pairs() const { return lengths[0] == 1 && lengths[1] == 1; }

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
  TF_ROI_INLINE Real* GradientOf(int side, int64_t matrix, int64_t box) const {
    return static_cast<Real*>(gradients[side]) + format.columns() * (matrix * lengths[side] + box);
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_OVERLAP_FORMULAS_H_
