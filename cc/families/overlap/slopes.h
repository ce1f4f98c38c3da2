// The derivatives of the measures of overlap, for every device.
#ifndef TF_ROI_CC_FAMILIES_OVERLAP_SLOPES_H_
#define TF_ROI_CC_FAMILIES_OVERLAP_SLOPES_H_

#include "cc/families/overlap/formulas.h"

namespace tf_roi {

// A gradient in one figure, whatever its format. An upright box or a volume has its low edges and
// then its high ones, from x on. A rotated box has its centre, its sides, and its angle in
// counter-clockwise radians.
template <typename Figure>
using Slopes = RealOf<Figure>[kColumnsOf<Figure>];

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

// The part of an edge that lies inside another box, measured from the edge's middle.
template <typename Real>
struct EdgePart {
  // Edges that only rounding parts count as one, such as those of boxes that differ by pi.
  static constexpr Real kRounding = sizeof(Real) == 4 ? 0x1p-21 : 0x1p-44;

  Real begin, end;
  Real share;  // A half if it lies on an edge of that box, which has the other half.

  // Along one axis, that box reaches from `low` to `high`, as seen from the edge's middle. The edge
  // moves by `step`, and faces towards `normal`.
  TF_ROI_INLINE void Clip(Real low, Real high, Real step, Real normal, Real touching_gap) {
    if (fabs(step) > kRounding) {
      const Real inverse = 1 / step;
      begin = Max(begin, Min(low * inverse, high * inverse));
      end = Min(end, Max(low * inverse, high * inverse));
    } else if (const Real gap = Min(-low, high); gap <= touching_gap) {
      const bool faces_out = (low + high) * normal < 0;
      share = faces_out && gap >= -touching_gap ? Real{0.5} : 0;
    }
  }

  TF_ROI_INLINE Real Length() const { return share * AtLeastZero(end - begin); }
};

// When a box moves, the intersection changes by what the parts of its edges inside the other box
// sweep. Unlike the derivative of a formula for the area, that needs no cases for the corners.
template <typename Real>
TF_ROI_INLINE void AddSharedSlopes(const Rotated<Real>& own, const Rotated<Real>& other,
                                   Real weight, Real (&slopes)[5]) {
  const Real touching_gap = EdgePart<Real>::kRounding * (own.half.x + own.half.y);
  const auto [low, high, turn] = PairView<Real>::Of(own, other);
  BasicPoint<Real> normal = turn.FromOwnFrame({1, 0});
  Real lengths[4], moment = 0;  // Of the edges that face +x, +y, -x and -y.
  TF_ROI_UNROLL
  for (int edge = 0; edge < 4; ++edge) {
    const Real out = edge % 2 ? own.half.y : own.half.x;
    const Real reach = edge % 2 ? own.half.x : own.half.y;
    const BasicPoint<Real> middle{out * normal.x, out * normal.y}, along{-normal.y, normal.x};
    EdgePart<Real> part{-reach, reach, 1};
    part.Clip(low.x - middle.x, high.x - middle.x, along.x, normal.x, touching_gap);
    part.Clip(low.y - middle.y, high.y - middle.y, along.y, normal.y, touching_gap);
    lengths[edge] = part.Length();
    // With the weight first, since the product of two lengths may overflow.
    if (lengths[edge] > 0) moment += weight * lengths[edge] * (part.begin + part.end) / 2;
    normal = along;
  }
  const BasicPoint<Real> shift =
      Rounded(own.turn).FromOwnFrame({lengths[0] - lengths[2], lengths[1] - lengths[3]});
  const Real found[] = {shift.x, shift.y, (lengths[0] + lengths[2]) / 2,
                        (lengths[1] + lengths[3]) / 2};
  TF_ROI_UNROLL
  for (int i = 0; i < 4; ++i) slopes[i] += weight * found[i];
  slopes[4] += moment;
}

// From a gradient in the sizes. `in.first` is that in the size of `own`.
template <typename Real>
TF_ROI_INLINE void AddSlopesOfSizes(const Rotated<Real>& own, const Rotated<Real>& other,
                                    const Sizes<Real>& in, Real (&slopes)[5]) {
  Real pair[5] = {0, 0, in.first * 2 * own.half.y, in.first * 2 * own.half.x, 0};
  AddSharedSlopes(own, other, in.shared, pair);
  TF_ROI_UNROLL
  for (int i = 0; i < 5; ++i) slopes[i] += pair[i];
}

template <typename Real>
TF_ROI_INLINE void AddSlopesOfSizes(const Cuboid<Real>& own, const Cuboid<Real>& other,
                                    const Sizes<Real>& in, Real (&slopes)[6]) {
  const Real lows[2][3] = {{own.x1, own.y1, own.z1}, {other.x1, other.y1, other.z1}};
  const Real highs[2][3] = {{own.x2, own.y2, own.z2}, {other.x2, other.y2, other.z2}};
  Real shared[3], sides[3], hull[3];
  TF_ROI_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    shared[axis] = Min(highs[0][axis], highs[1][axis]) - Max(lows[0][axis], lows[1][axis]);
    sides[axis] = highs[0][axis] - lows[0][axis];
    hull[axis] = Max(highs[0][axis], highs[1][axis]) - Min(lows[0][axis], lows[1][axis]);
  }
  // The slope of a volume in one side is the face across it.
  const auto face = [](const Real(&of)[3], int axis) TF_ROI_INLINE_LAMBDA {
    const bool has_volume = (of[0] > 0) & (of[1] > 0) & (of[2] > 0);
    return has_volume ? of[(axis + 1) % 3] * of[(axis + 2) % 3] : 0;
  };
  // An inner edge bounds the intersection, and an outer one the hull. Equal edges share both.
  const auto inner_share = [](Real low, Real high) TF_ROI_INLINE_LAMBDA {
    return static_cast<Real>((low < high) + (low <= high)) / 2;
  };
  TF_ROI_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const Real inner = in.shared * face(shared, axis), outer = in.hull * face(hull, axis);
    const Real always = in.first * face(sides, axis);
    const Real low = inner_share(lows[1][axis], lows[0][axis]);
    const Real high = inner_share(highs[0][axis], highs[1][axis]);
    slopes[axis] -= always + low * inner + (1 - low) * outer;
    slopes[axis + 3] += always + high * inner + (1 - high) * outer;
  }
}

// Adds `weight` times the derivatives of the overlap in one of its two figures. `turn` is the
// difference of the aspect angles of upright boxes.
template <typename Figure, typename Real = RealOf<Figure>>
TF_ROI_INLINE void AddSlopes(OverlapMode mode, bool in_first, const Figure& a, const Figure& b,
                             Real turn, Real weight, Slopes<Figure>& slopes) {
  if constexpr (kIsUpright<Figure>) {
    const Dual<Real> overlap = OverlapSlopes<Real>(mode, in_first, a, b, turn);
    TF_ROI_UNROLL
    for (int i = 0; i < 4; ++i) slopes[i] += weight * overlap.slopes[i];
  } else {
    const auto sizes = SizesOf(mode, a, b);
    if (sizes.shared == 0 && mode != OverlapMode::kGiou && IsUsable(a) && IsUsable(b)) return;
    const Dual<Real> overlap = OverlapOfSizes<Dual<Real>>(mode, {{sizes.shared, {1, 0, 0, 0}},
                                                                 {sizes.first, {0, 1, 0, 0}},
                                                                 {sizes.second, {0, 0, 1, 0}},
                                                                 {sizes.hull, {0, 0, 0, 1}}});
    const Real in_own = in_first ? overlap.slopes[1] : overlap.slopes[2];
    const Sizes<Real> in{weight * overlap.slopes[0], weight * in_own, 0,
                         weight * overlap.slopes[3]};
    if (in_first) {
      AddSlopesOfSizes(a, b, in, slopes);
    } else {
      AddSlopesOfSizes(b, a, in, slopes);
    }
  }
}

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

template <typename Real>
TF_ROI_INLINE void WriteInFormat(BoxFormat format, const Real (&slopes)[5], Real* numbers) {
  TF_ROI_UNROLL
  for (int i = 0; i < 4; ++i) numbers[i] = slopes[i];
  numbers[4] = slopes[4] * static_cast<Real>(AngleUnit(format));
}

template <typename Real>
TF_ROI_INLINE void WriteInFormat(BoxFormat format, const Real (&edges)[6], Real* numbers) {
  TF_ROI_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    numbers[format.ColumnOf(axis)] = edges[axis];
    numbers[format.ColumnOf(axis) + 3] = edges[axis + 3];
  }
}

// Both gradients of a matrix that is a single pair.
template <typename Figure, typename Real = RealOf<Figure>>
TF_ROI_INLINE void DifferentiatePair(const OverlapGradientProblem& problem, int64_t pair,
                                     const Figure& a, const Figure& b, Real turn) {
  TF_ROI_UNROLL
  for (int side = 0; side < 2; ++side) {
    Slopes<Figure> slopes = {};
    AddSlopes(problem.mode, side == 0, a, b, turn, *problem.UpstreamOf<Real>(pair), slopes);
    WriteInFormat(problem.format, slopes, problem.GradientOf<Real>(side, pair, 0));
  }
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_OVERLAP_SLOPES_H_
