// Rotated boxes, and the area that two share. Only reading a box takes float64.
#ifndef TF_ROI_CC_CORE_ROTATED_BOX_H_
#define TF_ROI_CC_CORE_ROTATED_BOX_H_

#include "cc/core/overlap.h"
#include "cc/core/rotation.h"
#include "cc/core/wide.h"

namespace tf_roi {

// It is also the upright Box around it, but with its own area.
template <typename Real>
struct Rotated : Box<Real> {
  BasicPoint<Real> center;
  BasicPoint<Real> half;  // Of its sides, which are 0 if they are given as negative.
  BasicRotation<WideFor<Real>> turn;
};

template <typename Real>
TF_ROI_INLINE Rotated<Real> ReadRotated(BoxFormat format, const Real* numbers) {
  const BasicPoint<Real> center{numbers[0], numbers[1]};
  const Real width = AtLeastZero(numbers[2]), height = AtLeastZero(numbers[3]);
  const BasicPoint<Real> half{width / 2, height / 2};
  const Rotation turn = RotationOf(format, numbers[4]);
  // A little wider, so that the hull still holds the box once its edges are rounded.
  constexpr double kSlack = sizeof(Real) == 4 ? 0x1p-22 : 0x1p-50;
  const Point reach = turn.Reach(Point{half.x, half.y});
  const double across = reach.x + kSlack * (reach.x + fabs(center.x));
  const double down = reach.y + kSlack * (reach.y + fabs(center.y));
  Box<Real> hull{static_cast<Real>(center.x - across), static_cast<Real>(center.y - down),
                 static_cast<Real>(center.x + across), static_cast<Real>(center.y + down), 0};
  const bool is_finite = IsFinite(hull.x1) && IsFinite(hull.y1) && IsFinite(hull.x2) &&
                         IsFinite(hull.y2) && IsFinite(numbers[2]) && IsFinite(numbers[3]);
  hull.area = is_finite ? Bounded(width * height) : static_cast<Real>(NAN);
  return {hull, center, half, {WideFromDouble<Real>(turn.cos), WideFromDouble<Real>(turn.sin)}};
}

template <typename Value>
TF_ROI_INLINE auto Rounded(BasicRotation<Value> turn) {
  return BasicRotation<decltype(Rounded(turn.cos))>{Rounded(turn.cos), Rounded(turn.sin)};
}

// Two boxes along the axes of the other one, and from the own one's centre. These are differences
// of large numbers. Once they are right to their last digits, the rest needs no wider type.
template <typename Real>
struct PairView {
  BasicPoint<Real> low, high;  // The other's edges.
  BasicRotation<Real> turn;    // Of the own box.

  static TF_ROI_INLINE PairView Of(const Rotated<Real>& own, const Rotated<Real>& other) {
    const auto [x, y] = other.turn.ToOwnFrame({AsWide(other.center.x) - AsWide(own.center.x),
                                               AsWide(other.center.y) - AsWide(own.center.y)});
    return {{RoundedSum(x, -other.half.x), RoundedSum(y, -other.half.y)},
            {RoundedSum(x, other.half.x), RoundedSum(y, other.half.y)},
            Rounded(own.turn.Minus(other.turn))};
  }
};

// What the edge from `from` to `to` adds to a polygon's area, once each of its points has been
// moved to the nearest one of the upright box [-half, half]. Those points trace the outline of the
// intersection. Nothing is sorted or classified, so the sum is continuous in both boxes.
template <typename Real>
TF_ROI_INLINE Real ClampedEdgeArea(BasicPoint<Real> from, BasicPoint<Real> to,
                                   BasicPoint<Real> half) {
  // With no branch, so that a CPU takes a polygon's edges in one vector.
  const auto held = [](Real value, Real low, Real high) { return Min(Max(value, low), high); };
  const auto share = [](Real part, Real whole) {
    return Min(fabs(part), fabs(whole)) / (fabs(whole) + static_cast<Real>(whole == 0));
  };
  const Real top = held(from.y, -half.y, half.y), bottom = held(to.y, -half.y, half.y);
  const Real rise = to.y - from.y, run = to.x - from.x;
  const Real start = from.x + share(top - from.y, rise) * run;
  const Real end = from.x + share(bottom - from.y, rise) * run;
  const Real left = held(start, -half.x, half.x), right = held(end, -half.x, half.x);
  const Real beyond = share(right - left, end - start) * ((start - left) + (end - right));
  return (bottom - top) * ((left + right + beyond) / 2);
}

// Whether all lie on one side of [-half, half].
template <typename Real>
TF_ROI_INLINE bool LieBeyond(const Real (&places)[4], Real half) {
  const bool after = Min(Min(places[0], places[1]), Min(places[2], places[3])) >= half;
  const bool before = Max(Max(places[0], places[1]), Max(places[2], places[3])) <= -half;
  return after | before;
}

// Its error is a few roundings of the own box's area. That holds even if the other box, or its own
// length, is 10,000 times its width.
template <typename Real>
TF_ROI_INLINE Real AreaInside(const Rotated<Real>& own, const Rotated<Real>& other) {
  const auto [low, high, turn] = PairView<Real>::Of(own, other);
  const BasicPoint<Real> half = own.half, reach = turn.Reach(half);
  // The other box, cut down to what the own one can reach.
  const Real left = Max(low.x, -reach.x), right = Min(high.x, reach.x);
  const Real top = Max(low.y, -reach.y), bottom = Min(high.y, reach.y);
  // Boxes that a side separates get exactly 0, and not what rounding leaves of a sum.
  if ((left >= right) | (top >= bottom)) return 0;
  // Likewise for one inside the other and for parallel boxes, so that anchors of one size tie.
  if ((low.x <= -reach.x) & (high.x >= reach.x) & (low.y <= -reach.y) & (high.y >= reach.y)) {
    return own.area;
  }
  if ((turn.sin == 0) | (turn.cos == 0)) return (right - left) * (bottom - top);
  const BasicPoint<Real> a = turn.ToOwnFrame({left, top}), b = turn.ToOwnFrame({right, top});
  const BasicPoint<Real> c = turn.ToOwnFrame({right, bottom}), d = turn.ToOwnFrame({left, bottom});
  const Real xs[] = {a.x, b.x, c.x, d.x}, ys[] = {a.y, b.y, c.y, d.y};
  if (LieBeyond(xs, half.x) || LieBeyond(ys, half.y)) return 0;
  const Real next_xs[] = {b.x, c.x, d.x, a.x}, next_ys[] = {b.y, c.y, d.y, a.y};
  Real areas[4];
  TF_ROI_UNROLL_ON_GPU
  for (int i = 0; i < 4; ++i) {
    areas[i] = ClampedEdgeArea<Real>({xs[i], ys[i]}, {next_xs[i], next_ys[i]}, half);
  }
  return (areas[0] + areas[1]) + (areas[2] + areas[3]);
}

template <typename Real>
TF_ROI_INLINE Real Intersection(const Rotated<Real>& a, const Rotated<Real>& b) {
  if (!Meet<Real>(a, b)) return 0;
  // By value. A reference to either would keep both out of a GPU's registers.
  Rotated<Real> smaller = a, larger = b;
  if (b.area < a.area) smaller = b, larger = a;
  return Clamp<Real>(AreaInside(smaller, larger), 0, smaller.area);
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_ROTATED_BOX_H_
