// Transposes a square of vectors in registers. The rules of simd.h apply.
#ifndef TF_ROI_CC_CPU_SIMD_SQUARE_H_
#define TF_ROI_CC_CPU_SIMD_SQUARE_H_

#include "cc/cpu/simd/simd.h"

namespace tf_roi::cpu {
namespace {

// Interleaving the upper half of the rows with the lower, log2(side) times, does it.
template <typename Row, int kSide>
TF_ROI_INLINE void TransposeSquare(Row (&rows)[kSide]) {
  constexpr auto kLanes = std::make_integer_sequence<int, kSide>();
  TF_ROI_UNROLL
  for (int round = 0; round < __builtin_ctz(kSide); ++round) {
    Row next[kSide];
    TF_ROI_UNROLL
    for (int i = 0; i < kSide / 2; ++i) {
      next[2 * i] = Interleave<0>(rows[i], rows[i + kSide / 2], kLanes);
      next[2 * i + 1] = Interleave<kSide / 2>(rows[i], rows[i + kSide / 2], kLanes);
    }
    TF_ROI_UNROLL
    for (int i = 0; i < kSide; ++i) rows[i] = next[i];
  }
}

}  // namespace
}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_SIMD_SQUARE_H_
