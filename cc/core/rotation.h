// Sines and cosines of a box's angle. They are computed here, and not by a library, so that every
// device gets the same bits, and quarter turns in degrees are exact.
#ifndef TF_ROI_CC_CORE_ROTATION_H_
#define TF_ROI_CC_CORE_ROTATION_H_

#include <math.h>

#include "cc/core/box_format.h"

namespace tf_roi {

template <typename Value>
struct BasicPoint {
  Value x;
  Value y;
};

// Counter-clockwise on a screen, where y points down.
template <typename Value>
struct BasicRotation {
  Value cos;
  Value sin;

  TF_ROI_INLINE BasicPoint<Value> FromOwnFrame(BasicPoint<Value> own) const {
    return {own.x * cos + own.y * sin, own.y * cos - own.x * sin};
  }
  TF_ROI_INLINE BasicPoint<Value> ToOwnFrame(BasicPoint<Value> point) const {
    return BasicRotation{cos, -sin}.FromOwnFrame(point);
  }
  TF_ROI_INLINE BasicRotation Minus(BasicRotation other) const {
    return {cos * other.cos + sin * other.sin, sin * other.cos - cos * other.sin};
  }

  // Half the width and height of the upright box around a turned one.
  TF_ROI_INLINE BasicPoint<Value> Reach(BasicPoint<Value> half) const {
    return {fabs(half.x * cos) + fabs(half.y * sin), fabs(half.x * sin) + fabs(half.y * cos)};
  }
};

using Point = BasicPoint<double>;
using Rotation = BasicRotation<double>;

// What turns a format's angle into counter-clockwise radians.
TF_ROI_INLINE double AngleUnit(BoxFormat format) {
  return (format.in_degrees ? M_PI / 180 : 1) * (format.clockwise ? -1 : 1);
}

// NaN for an angle that is not finite.
TF_ROI_INLINE Rotation RotationOf(BoxFormat format, double angle) {
  // A quarter turn in two parts. The first is short, so that its multiples are exact.
  const double quarter = format.in_degrees ? 90 : 1.57079632673412561417;
  const double rest_of_quarter = format.in_degrees ? 0 : 6.07710050650619224932e-11;
  if (!IsFinite(angle)) return {NAN, NAN};
  if (fabs(angle) > 1e6) angle = fmod(angle, format.in_degrees ? 360 : 2 * M_PI);
  const int quarters = static_cast<int>(angle / quarter + (angle < 0 ? -0.5 : 0.5));
  const double x = (angle - quarters * quarter - quarters * rest_of_quarter) *
                   (format.in_degrees ? M_PI / 180 : 1);
  double sine = 1, cosine = 1;  // Their series, from the smallest terms.
  TF_ROI_UNROLL
  for (int n = 16; n > 0; n -= 2) {
    sine = 1 - sine * (x * x * (1.0 / (n * (n + 1))));
    cosine = 1 - cosine * (x * x * (1.0 / (n * (n - 1))));
  }
  const Rotation near = quarters & 1 ? Rotation{-sine * x, cosine} : Rotation{cosine, sine * x};
  const double sign = quarters & 2 ? -1 : 1;
  return {sign * near.cos, (format.clockwise ? -sign : sign) * near.sin};
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_ROTATION_H_
