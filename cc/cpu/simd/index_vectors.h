// Moves indices between memory, where they have 32 or 64 bits, and lanes as wide as T's. The rules
// of simd.h apply.
#ifndef TF_ROI_CC_CPU_SIMD_INDEX_VECTORS_H_
#define TF_ROI_CC_CPU_SIMD_INDEX_VECTORS_H_

#include <utility>

#include "cc/cpu/simd/simd.h"

namespace tf_roi::cpu {
namespace {

// Each pair of 32-bit lanes is one little-endian index. `kHalf` is 0 for the low ones.
template <int kHalf, int kLanes>
TF_ROI_INLINE Vector<int32_t, kLanes> PickHalves(const int64_t* from) {
  using Halves = Vector<int32_t, kLanes>;
  const auto* bytes = reinterpret_cast<const char*>(from);
  const Halves a = LoadBits<Halves>(bytes), b = LoadBits<Halves>(bytes + sizeof(Halves));
  return Alternate<kHalf>(a, b, std::make_integer_sequence<int, kLanes>());
}

template <typename T, int kLanes>
TF_ROI_INLINE void LoadHalves(const int64_t* from, IndexVector<T, kLanes>* low,
                              IndexVector<T, kLanes>* high) {
  *low = __builtin_convertvector(PickHalves<0, kLanes>(from), IndexVector<T, kLanes>);
  *high = __builtin_convertvector(PickHalves<1, kLanes>(from), IndexVector<T, kLanes>);
}

template <int kLanes, typename V>
TF_ROI_INLINE void StoreHalves(V low, V high, int64_t* to, bool stream) {
  using Halves = Vector<int32_t, kLanes>;
  constexpr auto kAll = std::make_integer_sequence<int, kLanes>();
  const Halves a = __builtin_convertvector(low, Halves), b = __builtin_convertvector(high, Halves);
  auto* bytes = reinterpret_cast<char*>(to);
  StoreBits(kLanes == 1 ? a : Interleave<0>(a, b, kAll), bytes, stream);
  StoreBits(kLanes == 1 ? b : Interleave<kLanes / 2>(a, b, kAll), bytes + sizeof(Halves), stream);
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
    return PickHalves<0, kLanes>(from);
  } else {
    return __builtin_convertvector(LoadBits<Vector<int64_t, kLanes>>(from), Result);
  }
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
    StoreHalves<kLanes>(values, values >> 31, to, stream);
  } else {
    StoreBits(__builtin_convertvector(values, Vector<int64_t, kLanes>), to, stream);
  }
}

}  // namespace
}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_SIMD_INDEX_VECTORS_H_
