// The rule of every maximum: the first of equal values wins, and so does the first NaN.
#ifndef TF_ROI_CC_CORE_MAXIMUM_H_
#define TF_ROI_CC_CORE_MAXIMUM_H_

#include "cc/core/base.h"

namespace tf_roi {

// The winner of a maximum that no pixel won.
constexpr int kNoWinner = -1;

// Whether a later `value` replaces `best`. For vectors the result is a mask.
template <typename Value>
TF_ROI_INLINE auto Beats(Value value, Value best) {
  return (!(value <= best)) & (best == best);
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_MAXIMUM_H_
