// A `Figure` is an upright Box, a rotated one or a volume.
//
// Each is also the upright Box around it, with the area that it covers in the plane. So whatever
// rules out pairs of upright boxes rules out pairs of figures too.
#ifndef TF_ROI_CC_CORE_FIGURES_H_
#define TF_ROI_CC_CORE_FIGURES_H_

#include <type_traits>

#include "cc/core/overlap.h"
#include "cc/core/rotated_box.h"

namespace tf_roi {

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

template <typename Real>
TF_ROI_INLINE Real Size(const Cuboid<Real>& box) {
  return box.area * AtLeastZero(box.z2 - box.z1);
}

template <typename Real>
TF_ROI_INLINE Real Intersection(const Cuboid<Real>& a, const Cuboid<Real>& b) {
  return Intersection(static_cast<const Box<Real>&>(a), static_cast<const Box<Real>&>(b)) *
         AtLeastZero(Min(a.z2, b.z2) - Max(a.z1, b.z1));
}

template <typename Figure, typename = std::enable_if_t<!kIsUpright<Figure>>>
TF_ROI_INLINE RealOf<Figure> IntersectionOver(Divisor divisor, const Figure& a, const Figure& b) {
  const RealOf<Figure> shared = Intersection(a, b);
  return Ratio(shared, SizeOf(divisor, shared, Size(a), Size(b)));
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_FIGURES_H_
