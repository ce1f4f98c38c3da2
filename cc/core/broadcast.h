// Up to three inputs of boxes whose leading dimensions broadcast to those of a result.
#ifndef TF_ROI_CC_CORE_BROADCAST_H_
#define TF_ROI_CC_CORE_BROADCAST_H_

#include "cc/core/base.h"

namespace tf_roi {

struct BoxBroadcast {
  static constexpr int kInputs = 3;
  static constexpr int kMaxDims = 8;

  // Neighbouring dimensions that broadcast alike are merged. The innermost comes first.
  struct Dim {
    int64_t size;
    int64_t strides[kInputs];  // In numbers; 0 where an input is broadcast.
  };

  int64_t count;  // Of rows in the result.
  int rank;       // At least 1.
  Dim dims[kMaxDims];

  // Where an input's last box lies. The result must not be empty.
  TF_ROI_INLINE int64_t LastOffset(int input) const {
    int64_t offsets[kInputs];
    Locate(count - 1, offsets);
    return offsets[input];
  }

  // Where the inputs of one row of the result lie.
  TF_ROI_INLINE void Locate(int64_t row, int64_t (&offsets)[kInputs]) const {
    TF_ROI_UNROLL
    for (int input = 0; input < kInputs; ++input) offsets[input] = 0;
    for (int axis = 0; axis < rank; ++axis) {
      const int64_t outer = axis + 1 < rank ? row / dims[axis].size : 0;
      TF_ROI_UNROLL
      for (int input = 0; input < kInputs; ++input) {
        offsets[input] += (row - outer * dims[axis].size) * dims[axis].strides[input];
      }
      row = outer;
    }
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_BROADCAST_H_
