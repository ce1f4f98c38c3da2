// The overlap of rotated boxes and of volumes. A `Figure` is one of those, or an upright Box.
//
// Each is also the upright Box around it, with the area that it covers in the plane. So whatever
// rules out pairs of upright boxes rules out pairs of figures too.
#ifndef TF_ROI_CC_CORE_FIGURES_H_
#define TF_ROI_CC_CORE_FIGURES_H_

#include <type_traits>

#include "cc/core/overlap.h"
#include "cc/core/rotation.h"

namespace tf_roi {

template <typename Real>
struct Rotated : Box<Real> {
  Point center;
  Point half;  // Of its sides, which are 0 if they are given as negative.
  Rotation turn;
};

template <typename Real>
struct Cuboid : Box<Real> {
  Real z1, z2;
};

template <typename Figure>
using RealOf = decltype(Figure::area);

template <typename Figure>
constexpr bool kIsUpright = std::is_same_v<Figure, Box<RealOf<Figure>>>;

template <typename Figure>
constexpr bool kIsRotated = std::is_same_v<Figure, Rotated<RealOf<Figure>>>;

template <typename Figure>
constexpr int kColumnsOf = kIsUpright<Figure>   ? 4
                           : kIsRotated<Figure> ? 5
                                                : 6;

// Calls `function` with a figure of the format's kind.
template <typename Function>
auto DispatchFigure(bool is_float64, BoxFormat format, Function&& function) {
  const auto of_type = [&](auto real) {
    using Real = decltype(real);
    if (format.kind == BoxFormat::kRotated) return function(Rotated<Real>{});
    return format.kind == BoxFormat::kVolume ? function(Cuboid<Real>{}) : function(Box<Real>{});
  };
  return is_float64 ? of_type(double{}) : of_type(float{});
}

template <typename Real>
TF_ROI_INLINE Rotated<Real> ReadRotated(BoxFormat format, const Real* numbers) {
  const Point center{numbers[0], numbers[1]};
  const Real width = AtLeastZero(numbers[2]), height = AtLeastZero(numbers[3]);
  const Point half{width * 0.5, height * 0.5};
  const Rotation turn = RotationOf(format, numbers[4]);
  // A little wider, so that the hull still holds the box once its edges are rounded.
  constexpr double kSlack = sizeof(Real) == 4 ? 0x1p-22 : 0x1p-50;
  const Point reach = turn.Reach(half);
  const double across = reach.x + kSlack * (reach.x + fabs(center.x));
  const double down = reach.y + kSlack * (reach.y + fabs(center.y));
  Box<Real> hull{static_cast<Real>(center.x - across), static_cast<Real>(center.y - down),
                 static_cast<Real>(center.x + across), static_cast<Real>(center.y + down), 0};
  const bool is_finite = IsFinite(hull.x1) && IsFinite(hull.y1) && IsFinite(hull.x2) &&
                         IsFinite(hull.y2) && IsFinite(numbers[2]) && IsFinite(numbers[3]);
  hull.area = is_finite ? Bounded(width * height) : static_cast<Real>(NAN);
  return {hull, center, half, turn};
}

template <typename Real>
TF_ROI_INLINE Cuboid<Real> ReadCuboid(BoxFormat format, const Real* numbers) {
  const int x = format.ColumnOf(0), z = format.ColumnOf(2);
  Cuboid<Real> cuboid{BoxFromCorners(numbers[x], numbers[1], numbers[x + 3], numbers[4]),
                      numbers[z], numbers[z + 3]};
  const Real volume = Bounded(cuboid.area * AtLeastZero(cuboid.z2 - cuboid.z1));
  if (!IsFinite(cuboid.z1) || !IsFinite(cuboid.z2) || !IsFinite(volume)) {
    cuboid.area = static_cast<Real>(NAN);
  }
  if (cuboid.z2 <= cuboid.z1 && IsUsable(cuboid)) cuboid.area = 0;
  return cuboid;
}

template <typename Figure, typename Real>
TF_ROI_INLINE Figure ReadFigure(BoxFormat format, const Real* numbers) {
  if constexpr (kIsUpright<Figure>) {
    return ReadBox(format, numbers);
  } else if constexpr (kIsRotated<Figure>) {
    return ReadRotated(format, numbers);
  } else {
    return ReadCuboid(format, numbers);
  }
}

// Where a figure lies along z. All that lie in the plane have the same.
template <typename Real>
struct Depth {
  Real z1, z2;
};

template <typename Figure, typename Real = RealOf<Figure>>
TF_ROI_INLINE Depth<Real> DepthOf(const Figure& figure) {
  if constexpr (std::is_same_v<Figure, Cuboid<Real>>) return {figure.z1, figure.z2};
  return {0, 1};
}

template <typename Real>
TF_ROI_INLINE Depth<Real> Cover(Depth<Real> a, Depth<Real> b) {
  return {Min(a.z1, b.z1), Max(a.z2, b.z2)};
}

// The area or the volume.
template <typename Real>
TF_ROI_INLINE double Size(const Rotated<Real>& box) {
  return IsUsable(box) ? 4 * box.half.x * box.half.y : NAN;
}

template <typename Real>
TF_ROI_INLINE Real Size(const Cuboid<Real>& box) {
  return box.area * AtLeastZero(box.z2 - box.z1);
}

// What the edge from `from` to `to` adds to a polygon's area, once each of its points has been
// moved to the nearest one of the upright box [-half, half]. Those points trace the outline of the
// intersection. Nothing is sorted or classified, so the sum is continuous in both boxes.
TF_ROI_INLINE double ClampedEdgeArea(Point from, Point to, Point half) {
  const double top = Clamp(from.y, -half.y, half.y), bottom = Clamp(to.y, -half.y, half.y);
  if (top == bottom) return 0;
  const double rise = to.y - from.y, run = to.x - from.x;
  const double start = from.x + (top - from.y) / rise * run;
  const double end = from.x + (bottom - from.y) / rise * run;
  const double left = Clamp(start, -half.x, half.x), right = Clamp(end, -half.x, half.x);
  const double beyond = Ratio(right - left, end - start) * ((start - left) + (end - right));
  return (bottom - top) * (left + right + beyond) / 2;
}

template <typename Real>
TF_ROI_INLINE double Intersection(const Rotated<Real>& a, const Rotated<Real>& b) {
  if (!Meet<Real>(a, b)) return 0;
  // From here on, in the frame of b.
  const Point center = b.turn.ToOwnFrame({a.center.x - b.center.x, a.center.y - b.center.y});
  const Rotation turn = a.turn.Minus(b.turn);
  // Boxes that a side separates get exactly 0, and not what rounding leaves of a sum.
  const auto are_apart = [](Point offset, Point reach, Point half) {
    return (fabs(offset.x) >= reach.x + half.x) | (fabs(offset.y) >= reach.y + half.y);
  };
  if (are_apart(center, turn.Reach(a.half), b.half) |
      are_apart(turn.ToOwnFrame(center), turn.Reach(b.half), a.half)) {
    return 0;
  }
  // Likewise a box inside the other, so that anchors of one size around a box tie.
  const auto is_inside = [](Point offset, Point reach, Point half) {
    return (fabs(offset.x) + reach.x <= half.x) & (fabs(offset.y) + reach.y <= half.y);
  };
  if (is_inside(center, turn.Reach(a.half), b.half) |
      is_inside(turn.ToOwnFrame(center), turn.Reach(b.half), a.half)) {
    return Min(Size(a), Size(b));
  }
  const Point p = turn.FromOwnFrame(a.half), q = turn.FromOwnFrame({-a.half.x, a.half.y});
  const Point corners[] = {{center.x - p.x, center.y - p.y},
                           {center.x - q.x, center.y - q.y},
                           {center.x + p.x, center.y + p.y},
                           {center.x + q.x, center.y + q.y}};
  double area = 0;
  TF_ROI_UNROLL
  for (int i = 0; i < 4; ++i) area += ClampedEdgeArea(corners[i], corners[(i + 1) % 4], b.half);
  return Clamp(area, 0.0, Min(Size(a), Size(b)));
}

template <typename Real>
TF_ROI_INLINE Real Intersection(const Cuboid<Real>& a, const Cuboid<Real>& b) {
  return Intersection(static_cast<const Box<Real>&>(a), static_cast<const Box<Real>&>(b)) *
         AtLeastZero(Min(a.z2, b.z2) - Max(a.z1, b.z1));
}

template <typename Figure, typename = std::enable_if_t<!kIsUpright<Figure>>>
TF_ROI_INLINE RealOf<Figure> IntersectionOver(Divisor divisor, const Figure& a, const Figure& b) {
  const auto shared = Intersection(a, b);
  return static_cast<RealOf<Figure>>(Ratio(shared, SizeOf(divisor, shared, Size(a), Size(b))));
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_FIGURES_H_
