// The loops behind cc/cpu/runtime/transpose.h.
#ifndef TF_ROI_CC_CPU_SIMD_TRANSPOSE_LOOPS_H_
#define TF_ROI_CC_CPU_SIMD_TRANSPOSE_LOOPS_H_

#include <stdint.h>

#include "cc/cpu/runtime/isa.h"

namespace tf_roi::cpu {

// `Bits` is an unsigned integer of 2, 4 or 8 bytes.
template <typename Bits>
struct TransposeLoops {
  void (*transpose)(int64_t rows, int64_t columns, const Bits* from, int64_t from_stride, Bits* to,
                    int64_t to_stride);

  template <Isa>
  static TransposeLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_SIMD_TRANSPOSE_LOOPS_H_
