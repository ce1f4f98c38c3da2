// The meaning of a box's four numbers.
#ifndef TF_ROI_CC_CORE_BOX_FORMAT_H_
#define TF_ROI_CC_CORE_BOX_FORMAT_H_

#include "cc/core/base.h"

namespace tf_roi {

struct BoxFormat {
  enum Encoding { kCorners, kCornerAndSize, kCenterAndSize };

  Encoding encoding = kCorners;
  bool y_first = false;
  bool relative = false;
};

// A box along one axis. The size is kept beside the edges because a format that states it exactly
// would lose that to rounding in `high - low`.
template <typename Real>
struct Interval {
  Real low;
  Real high;
  Real size;
};

// `first` and `second` are a box's two numbers for one axis: 0 and 2, or 1 and 3.
template <typename Real>
TF_ROI_INLINE Interval<Real> ToInterval(BoxFormat::Encoding encoding, Real first, Real second) {
  if (encoding == BoxFormat::kCorners) return {first, second, second - first};
  if (encoding == BoxFormat::kCornerAndSize) return {first, first + second, second};
  return {first - second / 2, first + second / 2, second};
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_BOX_FORMAT_H_
