// Transposes a square of vectors in registers. The rules of simd.h apply.
#ifndef TF_ROI_CC_CPU_SIMD_SQUARE_H_
#define TF_ROI_CC_CPU_SIMD_SQUARE_H_

#include "cc/cpu/simd/simd.h"

namespace tf_roi::cpu {
namespace {

// Like Interleave, but within each group of `kGroup` lanes. `kHalf` is 0 for their first halves.
template <int kGroup, int kHalf, typename V, int... kLane>
TF_ROI_INLINE V InterleaveGroups(V a, V b, std::integer_sequence<int, kLane...>) {
  constexpr int kLanes = sizeof...(kLane);
  return Shuffle<(kLane % 2 * kLanes + kLane / kGroup * kGroup + kHalf * kGroup / 2 +
                  kLane % kGroup / 2)...>(a, b);
}

// Every second group of `a` followed by `b`, from `kFirst` on.
template <int kGroup, int kFirst, typename V, int... kLane>
TF_ROI_INLINE V AlternateGroups(V a, V b, std::integer_sequence<int, kLane...>) {
  return Shuffle<((kLane / kGroup * 2 + kFirst) * kGroup + kLane % kGroup)...>(a, b);
}

// One instruction shuffles either within each 16 bytes, or whole groups of 16 bytes. So the small
// squares of that width are transposed first, and then the square of those.
template <typename Row, int kSide>
TF_ROI_INLINE void TransposeSquare(Row (&rows)[kSide]) {
  constexpr int kGroup = Min<int>(kSide, 16 * kSide / sizeof(Row)), kGroups = kSide / kGroup;
  constexpr auto kLanes = std::make_integer_sequence<int, kSide>();
  TF_ROI_UNROLL
  for (int round = 0; round < __builtin_ctz(kSide); ++round) {
    Row next[kSide];
    TF_ROI_UNROLL
    for (int pair = 0; pair < kSide / 2; ++pair) {
      if (round < __builtin_ctz(kGroup)) {
        const int first = 2 * pair / kGroup * kGroup, i = pair - first / 2;
        const Row a = rows[first + i], b = rows[first + i + kGroup / 2];
        next[first + 2 * i] = InterleaveGroups<kGroup, 0>(a, b, kLanes);
        next[first + 2 * i + 1] = InterleaveGroups<kGroup, 1>(a, b, kLanes);
      } else if constexpr (kGroups > 1) {
        const int first = pair / kGroup * 2 * kGroup + pair % kGroup;
        const Row a = rows[first], b = rows[first + kGroup];
        next[pair] = AlternateGroups<kGroup, 0>(a, b, kLanes);
        next[pair + kSide / 2] = AlternateGroups<kGroup, 1>(a, b, kLanes);
      }
    }
    TF_ROI_UNROLL
    for (int i = 0; i < kSide; ++i) rows[i] = next[i];
  }
}

}  // namespace
}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_SIMD_SQUARE_H_
