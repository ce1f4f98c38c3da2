// The meaning of a box's numbers.
#ifndef TF_ROI_CC_CORE_BOX_FORMAT_H_
#define TF_ROI_CC_CORE_BOX_FORMAT_H_

#include "cc/core/base.h"

namespace tf_roi {

struct BoxFormat {
  static constexpr int kMaxColumns = 6;

  enum Encoding { kCorners, kCornerAndSize, kCenterAndSize };
  enum Kind : uint8_t { kUpright, kRotated, kVolume };

  Encoding encoding = kCorners;
  bool y_first = false;
  bool relative = false;
  Kind kind = kUpright;
  bool in_degrees = false;  // Of a rotated box's angle, which is its fifth number.
  bool clockwise = false;

  TF_ROI_INLINE constexpr int axes() const { return kind == kVolume ? 3 : 2; }
  TF_ROI_INLINE constexpr int columns() const { return 2 * axes() + (kind == kRotated); }
  // Of the first number for x, y or z, which are 0, 1 and 2. The second is `axes()` further.
  TF_ROI_INLINE constexpr int ColumnOf(int axis) const {
    return y_first ? axes() - 1 - axis : axis;
  }
};

// A box along one axis. The size is kept beside the edges because a format that states it exactly
// would lose that to rounding in `high - low`.
template <typename Real>
struct Interval {
  Real low;
  Real high;
  Real size;
};

// `first` and `second` are a box's two numbers for one axis.
template <typename Real>
TF_ROI_INLINE Interval<Real> ToInterval(BoxFormat::Encoding encoding, Real first, Real second) {
  if (encoding == BoxFormat::kCorners) return {first, second, second - first};
  if (encoding == BoxFormat::kCornerAndSize) return {first, first + second, second};
  return {first - second / 2, first + second / 2, second};
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_BOX_FORMAT_H_
