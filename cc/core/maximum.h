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

// What a maximum adds to the gradient of one of its candidates.
template <typename Value, typename Index>
TF_ROI_INLINE Value ShareOf(int candidate, Index winner, Value gradient) {
  return winner == candidate ? gradient : Value{};
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_MAXIMUM_H_
