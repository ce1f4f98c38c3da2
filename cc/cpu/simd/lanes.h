// Full vectors of float or double, and questions about their lanes. The rules of simd.h apply.
#ifndef TF_ROI_CC_CPU_SIMD_LANES_H_
#define TF_ROI_CC_CPU_SIMD_LANES_H_

#include "cc/cpu/simd/simd.h"

// Exports this build's table of loops for float and double.
#define TF_ROI_INSTANTIATE_REAL_LOOPS(Loops)           \
  template Loops<float> Loops<float>::For<kThisIsa>(); \
  template Loops<double> Loops<double>::For<kThisIsa>()

namespace tf_roi::cpu {
namespace {

template <typename Real>
using Full = Vector<Real, kFullLanes<Real>>;

template <typename Real>
using FullIndices = IndexVector<Real, kFullLanes<Real>>;

template <typename Real>
constexpr Real kInfinity = __builtin_inf();

// Subtracting keeps -0, so it costs no instruction.
template <typename Real>
TF_ROI_INLINE Full<Real> Splat(Real value) {
  return value - Full<Real>{};
}

template <typename Real, int... kLane>
TF_ROI_INLINE FullIndices<Real> LaneNumbers(std::integer_sequence<int, kLane...>) {
  return FullIndices<Real>{kLane...};
}

template <typename Real>
TF_ROI_INLINE FullIndices<Real> LaneNumbers() {
  return LaneNumbers<Real>(std::make_integer_sequence<int, kFullLanes<Real>>());
}

template <typename Real>
TF_ROI_INLINE Full<Real> LoadFull(const Real* from) {
  return LoadBits<Full<Real>>(from);
}

// The vector at `at` in an array of `size` values, with zeros past its end.
template <typename Real>
TF_ROI_INLINE Full<Real> LoadFirst(const Real* array, int64_t at, int64_t size) {
  if (size - at >= kFullLanes<Real>) return LoadFull(array + at);
  Real values[kFullLanes<Real>] = {};
  if (size > at) __builtin_memcpy(values, array + at, (size - at) * sizeof(Real));
  return LoadFull(values);
}

// Stores no more than `count` values.
template <typename Real>
TF_ROI_INLINE void StoreFirst(Full<Real> values, Real* to, int64_t count) {
  if (count >= kFullLanes<Real>) return StoreBits(values, to);
  Real copy[kFullLanes<Real>];
  StoreBits(values, copy);
  __builtin_memcpy(to, copy, count * sizeof(Real));
}

// Bit i says whether lane i of a comparison is true.
template <typename Mask>
TF_ROI_INLINE unsigned LaneBits(Mask mask) {
  [[maybe_unused]] constexpr bool kIsNarrow = sizeof(mask[0]) == 4;
#if defined(__AVX512F__)
  const __m512i bits = BitCast<__m512i>(mask);
  return kIsNarrow ? _mm512_movepi32_mask(bits) : _mm512_movepi64_mask(bits);
#elif defined(__AVX2__)
  return kIsNarrow ? _mm256_movemask_ps(BitCast<__m256>(mask))
                   : _mm256_movemask_pd(BitCast<__m256d>(mask));
#elif defined(__x86_64__)
  return kIsNarrow ? _mm_movemask_ps(BitCast<__m128>(mask))
                   : _mm_movemask_pd(BitCast<__m128d>(mask));
#else
  unsigned bits = 0;
  for (unsigned lane = 0; lane < sizeof(mask) / sizeof(mask[0]); ++lane) {
    bits |= (mask[lane] & 1) << lane;
  }
  return bits;
#endif
}

// LaneBits(a > b), for where its delay counts. GCC takes that from a mask to a vector and back.
template <typename Real>
TF_ROI_INLINE unsigned LanesAbove(Full<Real> a, Full<Real> b) {
#if defined(__AVX512F__)
  if constexpr (sizeof(Real) == 4) return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ);
#endif
  return LaneBits(a > b);
}

// Likewise, LaneBits(a == b).
template <typename Real>
TF_ROI_INLINE unsigned LanesEqual(Full<Real> a, Full<Real> b) {
#if defined(__AVX512F__)
  if constexpr (sizeof(Real) == 4) return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ);
  if constexpr (sizeof(Real) == 8) return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ);
#endif
  return LaneBits(a == b);
}

template <typename Bits, typename Visit>
TF_ROI_INLINE void ForEachBit(Bits bits, Visit&& visit) {
  for (; bits; bits &= bits - 1) visit(__builtin_ctzll(bits));
}

// For values without NaN.
template <typename Real, int kLanes = kFullLanes<Real>>
TF_ROI_INLINE Real LargestLane(Vector<Real, kLanes> values) {
  if constexpr (kLanes == 1) {
    return values[0];
  } else {
    Vector<Real, kLanes / 2> halves[2];
    __builtin_memcpy(halves, &values, sizeof(values));
    return LargestLane<Real, kLanes / 2>(Max(halves[0], halves[1]));
  }
}

template <typename Real>
TF_ROI_INLINE Real SmallestLane(Full<Real> values) {
  return -LargestLane<Real>(-values);
}

}  // namespace
}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_SIMD_LANES_H_
