// Moves indices between memory, where they have 32 or 64 bits, and lanes as wide as T's. The rules
// of simd.h apply.
#ifndef TF_ROI_CC_CPU_INDEX_VECTORS_H_
#define TF_ROI_CC_CPU_INDEX_VECTORS_H_

#include <utility>

#include "cc/cpu/simd.h"

namespace tf_roi::cpu {
namespace {

// Each pair of 32-bit lanes is one little-endian index.
template <int kLanes, int... kLane>
TF_ROI_INLINE Vector<int32_t, kLanes> LowHalves(const int64_t* from,
                                                std::integer_sequence<int, kLane...>) {
  using Halves = Vector<int32_t, kLanes>;
  const Halves a = LoadBits<Halves>(from), b = LoadBits<Halves>(from + kLanes / 2);
  return Shuffle<(2 * kLane)...>(a, b);
}

template <typename T, int kLanes>
TF_ROI_INLINE IndexVector<T, kLanes> LoadIndices(IndexBuffer indices, int64_t offset) {
  using Result = IndexVector<T, kLanes>;
  if (!indices.is_int64) {
    const int32_t* from = static_cast<const int32_t*>(indices.data) + offset;
    return __builtin_convertvector(LoadBits<Vector<int32_t, kLanes>>(from), Result);
  }
  const int64_t* from = static_cast<const int64_t*>(indices.data) + offset;
  if constexpr (kLanes * sizeof(int64_t) > kVectorBytes) {
    return LowHalves<kLanes>(from, std::make_integer_sequence<int, kLanes>());
  } else {
    return __builtin_convertvector(LoadBits<Vector<int64_t, kLanes>>(from), Result);
  }
}

// Half of the lanes, from `kFirst`, each followed by its sign.
template <int kFirst, typename V, int... kLane>
TF_ROI_INLINE V WithSigns(V values, std::integer_sequence<int, kLane...>) {
  constexpr int kLanes = sizeof...(kLane);
  return Shuffle<(kLane % 2 * kLanes + kFirst + kLane / 2)...>(values, values >> 31);
}

template <typename T, int kLanes>
TF_ROI_INLINE void StoreIndices(IndexVector<T, kLanes> values, IndexBuffer indices, int64_t offset,
                                bool stream) {
  if (!indices.is_int64) {
    int32_t* to = static_cast<int32_t*>(indices.data) + offset;
    return StoreBits(__builtin_convertvector(values, Vector<int32_t, kLanes>), to, stream);
  }
  int64_t* to = static_cast<int64_t*>(indices.data) + offset;
  if constexpr (kLanes * sizeof(int64_t) > kVectorBytes) {
    constexpr auto kAll = std::make_integer_sequence<int, kLanes>();
    StoreBits(WithSigns<0>(values, kAll), to, stream);
    StoreBits(WithSigns<kLanes / 2>(values, kAll), to + kLanes / 2, stream);
  } else {
    StoreBits(__builtin_convertvector(values, Vector<int64_t, kLanes>), to, stream);
  }
}

}  // namespace
}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_INDEX_VECTORS_H_
