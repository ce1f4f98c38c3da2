// What the lanes of a warp do together, and the masks that they get.
#ifndef TF_ROI_CC_CUDA_RUNTIME_WARP_H_
#define TF_ROI_CC_CUDA_RUNTIME_WARP_H_

#include <string.h>

#include "cc/cuda/runtime/launch.h"

namespace tf_roi::cuda {

TF_ROI_DEVICE int PopLowestBit(unsigned* bits) {
  const int lowest = __ffs(*bits) - 1;
  *bits &= *bits - 1;
  return lowest;
}

// The value of the lane whose number differs from this one's in `bits`.
template <typename T>
TF_ROI_DEVICE T FromOtherLane(T value, int bits) {
  unsigned words[sizeof(T) / 4];
  memcpy(words, &value, sizeof(T));
  TF_ROI_UNROLL
  for (unsigned& word : words) word = __shfl_xor_sync(kWholeWarp, word, bits);
  memcpy(&value, words, sizeof(T));
  return value;
}

// Gives each lane `combine` over its group of `kLanes`, in a fixed order.
template <int kLanes = kWarp, typename T, typename Combine>
TF_ROI_DEVICE T OverLanes(T value, Combine&& combine) {
  TF_ROI_UNROLL
  for (int bits = kLanes / 2; bits > 0; bits /= 2) {
    value = combine(value, FromOtherLane(value, bits));
  }
  return value;
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_RUNTIME_WARP_H_
