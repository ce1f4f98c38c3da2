// What all of the core shares: the host-and-device qualifier, and arithmetic that needs no
// standard library, so that it can be used in device code and in the vector loops.
#ifndef TF_ROI_CC_CORE_BASE_H_
#define TF_ROI_CC_CORE_BASE_H_

#include <stdint.h>

// Always inlined: an out-of-line copy compiled for AVX-512 could be linked in for every caller.
#ifdef __CUDACC__
#define TF_ROI_INLINE __host__ __device__ __forceinline__
#else
#define TF_ROI_INLINE inline __attribute__((always_inline))
#endif

#define TF_ROI_INLINE_LAMBDA __attribute__((always_inline))

// Loops over register arrays must be unrolled, or the arrays end up in memory.
#if defined(__CUDA_ARCH__)
#define TF_ROI_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define TF_ROI_UNROLL
#else
#define TF_ROI_UNROLL _Pragma("GCC unroll 16")
#endif

// For a loop whose body is many vectors on a CPU, where copies of it only lengthen the build.
#ifdef __CUDACC__
#define TF_ROI_UNROLL_ON_GPU TF_ROI_UNROLL
#else
#define TF_ROI_UNROLL_ON_GPU _Pragma("GCC unroll 1")
#endif

#ifdef __CUDA_ARCH__
#define TF_ROI_PRAGMA(words) _Pragma(#words)
#define TF_ROI_UNROLL_BY(count) TF_ROI_PRAGMA(unroll count)
#else
#define TF_ROI_UNROLL_BY(count)
#endif
#define TF_ROI_NO_UNROLL TF_ROI_UNROLL_BY(1)

namespace tf_roi {

template <typename T>
TF_ROI_INLINE constexpr T Min(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
TF_ROI_INLINE constexpr T Max(T a, T b) {
  return a < b ? b : a;
}

// NaN gives `low`, so the result is always safe to use as an index.
template <typename T>
TF_ROI_INLINE constexpr T Clamp(T value, T low, T high) {
  return value > low ? Min(value, high) : low;
}

template <typename T>
TF_ROI_INLINE constexpr T CeilDiv(T a, T b) {
  return (a + b - 1) / b;
}

template <typename Real>
TF_ROI_INLINE bool IsFinite(Real value) {
  return value - value == 0;
}

template <typename To, typename From>
TF_ROI_INLINE To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof(to));
  return to;
}

// The half-open range [begin, end).
struct Range {
  int begin;
  int end;

  TF_ROI_INLINE int size() const { return end - begin; }
  TF_ROI_INLINE bool empty() const { return end <= begin; }
  TF_ROI_INLINE bool Contains(int index) const { return begin <= index && index < end; }
  TF_ROI_INLINE bool Overlaps(Range other) const { return !Intersect(other).empty(); }
  TF_ROI_INLINE Range Intersect(Range other) const {
    return {Max(begin, other.begin), Min(end, other.end)};
  }
  TF_ROI_INLINE Range Cover(Range other) const {
    return {Min(begin, other.begin), Max(end, other.end)};
  }
};

struct Rectangle {
  Range rows;
  Range columns;

  TF_ROI_INLINE bool empty() const { return rows.empty() || columns.empty(); }
  TF_ROI_INLINE bool Overlaps(const Rectangle& other) const {
    return rows.Overlaps(other.rows) && columns.Overlaps(other.columns);
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_BASE_H_
