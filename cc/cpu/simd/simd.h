// Vectors for the *_loops.cc files, which are compiled once for each instruction set.
//
// Everything here has internal linkage, and those files may call no other function that is not
// TF_ROI_INLINE: the linker keeps one copy of a shared inline function, possibly the AVX-512 one.
#ifndef TF_ROI_CC_CPU_SIMD_SIMD_H_
#define TF_ROI_CC_CPU_SIMD_SIMD_H_

#ifdef __AVX2__
#include <immintrin.h>
#elif defined(__x86_64__)
#include <emmintrin.h>
#endif

#include <type_traits>
#include <utility>

#include "cc/core/base.h"
#include "cc/core/dtype.h"
#include "cc/cpu/runtime/isa.h"

// Exports this build's table of loops for each feature type.
#define TF_ROI_INSTANTIATE_LOOPS(Loops)                      \
  template Loops<Float16> Loops<Float16>::For<kThisIsa>();   \
  template Loops<BFloat16> Loops<BFloat16>::For<kThisIsa>(); \
  template Loops<float> Loops<float>::For<kThisIsa>();       \
  template Loops<double> Loops<double>::For<kThisIsa>()

namespace tf_roi::cpu {
namespace {

constexpr Isa kThisIsa = Isa::TF_ROI_THIS_ISA;
constexpr int kVectorBytes = kThisIsa == Isa::kAvx512 ? 64 : kThisIsa == Isa::kAvx2 ? 32 : 16;

template <typename T>
constexpr int kFullLanes = kVectorBytes / sizeof(RealFor<T>);

template <typename Lane, int kLanes>
struct VectorOf {
  typedef Lane Type __attribute__((vector_size(sizeof(Lane) * kLanes)));
};

template <typename Lane, int kLanes>
using Vector = typename VectorOf<Lane, kLanes>::Type;

// Integers with the width of the lanes that T is computed in.
template <typename T, int kLanes>
using IndexVector = Vector<std::conditional_t<std::is_same_v<T, double>, int64_t, int32_t>, kLanes>;

// Hides where a pointer came from. GCC otherwise gives each vector of a block an index register of
// its own instead of a constant offset, and runs out of registers.
template <typename T>
TF_ROI_INLINE T* Opaque(T* pointer) {
  __asm__("" : "+r"(pointer));
  return pointer;
}

template <typename V>
TF_ROI_INLINE V LoadBits(const void* from) {
  V bits;
  __builtin_memcpy(&bits, from, sizeof(bits));
  return bits;
}

// Lane i of the result is lane kPick[i] of `a` followed by `b`.
template <int... kPick, typename V>
TF_ROI_INLINE V Shuffle(V a, V b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, kPick...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){kPick...});
#endif
}

// Every second lane of `a` followed by `b`, from `kFirst` on.
template <int kFirst, typename V, int... kLane>
TF_ROI_INLINE V Alternate(V a, V b, std::integer_sequence<int, kLane...>) {
#ifdef __AVX2__
  // GCC would take two shuffles that are slow on AMD's processors.
  if constexpr (sizeof(V) == 32 && sizeof...(kLane) == 8) {
    const __m256 picked =
        _mm256_shuffle_ps(BitCast<__m256>(a), BitCast<__m256>(b), kFirst ? 0xdd : 0x88);
    return BitCast<V>(_mm256_permute4x64_pd(BitCast<__m256d>(picked), 0xd8));
  }
#endif
  return Shuffle<(2 * kLane + kFirst)...>(a, b);
}

// A lane of `a`, then one of `b`, and so on, from `kFirst` on.
template <int kFirst, typename V, int... kLane>
TF_ROI_INLINE V Interleave(V a, V b, std::integer_sequence<int, kLane...>) {
  constexpr int kLanes = sizeof...(kLane);
  return Shuffle<(kLane % 2 * kLanes + kFirst + kLane / 2)...>(a, b);
}

// `stream` needs an address that is aligned to the vector.
template <typename V>
TF_ROI_INLINE void StoreBits(V bits, void* to, [[maybe_unused]] bool stream = false) {
#ifdef __x86_64__
  if constexpr (sizeof(V) == 16) {
    if (stream) return _mm_stream_si128(static_cast<__m128i*>(to), BitCast<__m128i>(bits));
  }
#endif
#ifdef __AVX2__
  if constexpr (sizeof(V) == 32) {
    if (stream) return _mm256_stream_si256(static_cast<__m256i*>(to), BitCast<__m256i>(bits));
  }
#endif
#ifdef __AVX512F__
  if constexpr (sizeof(V) == 64) {
    if (stream) return _mm512_stream_si512(static_cast<__m512i*>(to), BitCast<__m512i>(bits));
  }
#endif
  __builtin_memcpy(to, &bits, sizeof(bits));
}

template <int kLanes>
TF_ROI_INLINE Vector<uint32_t, kLanes> ZeroExtend(Vector<uint16_t, kLanes> halves) {
  // GCC splits the generic form into two narrower conversions.
#ifdef __AVX512F__
  if constexpr (kLanes == 16) {
    return BitCast<Vector<uint32_t, 16>>(_mm512_maskz_cvtepu16_epi32(-1, BitCast<__m256i>(halves)));
  }
#endif
#ifdef __AVX2__
  if constexpr (kLanes == 8) {
    return BitCast<Vector<uint32_t, 8>>(_mm256_cvtepu16_epi32(BitCast<__m128i>(halves)));
  }
#endif
  return __builtin_convertvector(halves, Vector<uint32_t, kLanes>);
}

// The float16 conversions never pass through a float32 subnormal, which TensorFlow flushes to zero.
template <int kLanes>
TF_ROI_INLINE Vector<float, kLanes> Widen(Vector<uint16_t, kLanes> halves, Float16) {
  using Bits = Vector<uint32_t, kLanes>;
  using Floats = Vector<float, kLanes>;
#ifdef __AVX512F__
  if constexpr (kLanes == 16) return _mm512_maskz_cvtph_ps(-1, BitCast<__m256i>(halves));
#endif
#ifdef __F16C__
  if constexpr (kLanes == 8) return _mm256_cvtph_ps(BitCast<__m128i>(halves));
  if constexpr (kLanes <= 4) {
    __m128i padded{};
    __builtin_memcpy(&padded, &halves, sizeof(halves));
    const __m128 floats = _mm_cvtph_ps(padded);
    return LoadBits<Floats>(&floats);
  }
#endif
  constexpr uint32_t kRebias = (127 - 15) << 23;
  const Bits bits = ZeroExtend<kLanes>(halves), magnitude = bits & 0x7fff;
  const Bits normal = (magnitude << 13) + kRebias;
  const Floats subnormal =
      __builtin_convertvector(BitCast<Vector<int32_t, kLanes>>(magnitude), Floats) * 0x1p-24f;
  const Bits unsigned_result = magnitude < 0x400    ? BitCast<Bits>(subnormal)
                               : magnitude < 0x7c00 ? normal
                                                    : normal + kRebias;
  return BitCast<Floats>(unsigned_result | (bits & 0x8000) << 16);
}

template <int kLanes>
TF_ROI_INLINE Vector<uint16_t, kLanes> Narrow(Vector<float, kLanes> floats, Float16) {
  using Bits = Vector<uint32_t, kLanes>;
  using Halves = Vector<uint16_t, kLanes>;
#ifdef __AVX512F__
  if constexpr (kLanes == 16) {
    return BitCast<Halves>(_mm512_maskz_cvtps_ph(-1, floats, _MM_FROUND_TO_NEAREST_INT));
  }
#endif
#ifdef __F16C__
  if constexpr (kLanes == 8) {
    return BitCast<Halves>(_mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
  }
  if constexpr (kLanes <= 4) {
    __m128 padded{};
    __builtin_memcpy(&padded, &floats, sizeof(floats));
    const __m128i halves = _mm_cvtps_ph(padded, _MM_FROUND_TO_NEAREST_INT);
    return LoadBits<Halves>(&halves);
  }
#endif
  const Bits bits = BitCast<Bits>(floats), magnitude = bits & 0x7fffffff;
  const Bits normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  // Adding 0.5 rounds to a multiple of 2^-24, which is then in the low bits.
  const Bits subnormal =
      BitCast<Bits>(BitCast<Vector<float, kLanes>>(magnitude) + 0.5f) - 0x3f000000;
  const Bits unsigned_result = magnitude < 0x38800000    ? subnormal
                               : magnitude < 0x47800000  ? normal
                               : magnitude <= 0x7f800000 ? Bits{} + 0x7c00
                                                         : Bits{} + 0x7e00;
  return __builtin_convertvector(unsigned_result | (bits >> 16 & 0x8000), Halves);
}

template <int kLanes>
TF_ROI_INLINE Vector<float, kLanes> Widen(Vector<uint16_t, kLanes> halves, BFloat16) {
  return BitCast<Vector<float, kLanes>>(ZeroExtend<kLanes>(halves) << 16);
}

// The result is in the upper half of each lane.
template <int kLanes>
TF_ROI_INLINE Vector<uint32_t, kLanes> RoundToBFloat16(Vector<float, kLanes> floats) {
  const auto bits = BitCast<Vector<uint32_t, kLanes>>(floats);
  return floats == floats ? bits + 0x7fff + (bits >> 16 & 1) : bits | 0x400000;
}

template <int kLanes>
TF_ROI_INLINE Vector<uint16_t, kLanes> Narrow(Vector<float, kLanes> floats, BFloat16) {
  return __builtin_convertvector(RoundToBFloat16<kLanes>(floats) >> 16, Vector<uint16_t, kLanes>);
}

template <int kLanes, typename T>
TF_ROI_INLINE Vector<RealFor<T>, kLanes> Load(const T* from) {
#ifdef __AVX2__
  if constexpr (sizeof(T) == 1 && kLanes == 8) {  // GCC would widen them in several steps.
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
  }
#endif
  if constexpr (sizeof(T) == 1) {
    const auto pairs =
        __builtin_convertvector(LoadBits<Vector<uint8_t, kLanes>>(from), Vector<uint16_t, kLanes>);
    return __builtin_convertvector(BitCast<Vector<int32_t, kLanes>>(ZeroExtend<kLanes>(pairs)),
                                   Vector<float, kLanes>);
  } else if constexpr (sizeof(T) == 2) {
    return Widen<kLanes>(LoadBits<Vector<uint16_t, kLanes>>(from), T{});
  } else {
    return LoadBits<Vector<T, kLanes>>(from);
  }
}

// Half types are rounded to the nearest, ties to even.
template <int kLanes, typename T>
TF_ROI_INLINE void Store(Vector<RealFor<T>, kLanes> values, T* to, bool stream = false) {
  if constexpr (sizeof(T) == 2) {
    StoreBits(Narrow<kLanes>(values, T{}), to, stream);
  } else {
    StoreBits(values, to, stream);
  }
}

// The lanes in which either is NaN, for `WithNan`. GCC would compare each with itself.
template <typename V>
TF_ROI_INLINE auto Unordered(V a, V b) {
  return (a != a) | (b != b);
}

template <typename V, typename Lanes>
TF_ROI_INLINE V WithNan(V values, Lanes lanes) {
  return BitCast<V>(BitCast<Lanes>(values) | lanes);
}

#if defined(__AVX512F__)
TF_ROI_INLINE __mmask16 Unordered(Vector<float, 16> a, Vector<float, 16> b) {
  return _mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q);
}

TF_ROI_INLINE Vector<float, 16> WithNan(Vector<float, 16> values, __mmask16 lanes) {
  return _mm512_mask_mov_ps(values, lanes, _mm512_set1_ps(__builtin_nanf("")));
}
#elif defined(__AVX2__)
TF_ROI_INLINE Vector<int32_t, 8> Unordered(Vector<float, 8> a, Vector<float, 8> b) {
  return BitCast<Vector<int32_t, 8>>(_mm256_cmp_ps(a, b, _CMP_UNORD_Q));
}
#endif

// Adds the two halves of a vector until `kLeft` lanes are left.
template <int kLeft, typename Real, int kLanes>
TF_ROI_INLINE Vector<Real, kLeft> FoldLanes(Vector<Real, kLanes> values) {
  if constexpr (kLanes == kLeft) {
    return values;
  } else {
    Vector<Real, kLanes / 2> halves[2];
    __builtin_memcpy(halves, &values, sizeof(values));
    return FoldLanes<kLeft, Real, kLanes / 2>(halves[0] + halves[1]);
  }
}

template <typename Real, int kLanes>
TF_ROI_INLINE Real SumLanes(Vector<Real, kLanes> values) {
  return FoldLanes<1, Real, kLanes>(values)[0];
}

// `kCount` vectors of `kLanes` consecutive values, which a loop keeps in registers.
template <int kLaneCount, int kVectorCount>
struct Block {
  static constexpr int kLanes = kLaneCount;
  static constexpr int kCount = kVectorCount;
};

// Covers [first, size) with the largest blocks that fit, so no loop needs a mask or a scalar tail.
// Calls `visit(Block<...>{}, offset)`.
template <int kLanes, int kCount, typename Visit>
TF_ROI_INLINE void ForEachBlock(int64_t size, Visit&& visit, int64_t first = 0) {
  for (; size - first >= kLanes * kCount; first += kLanes * kCount) {
    visit(Block<kLanes, kCount>{}, first);
  }
  if constexpr (kCount > 1) {
    // Three vectors get a block of their own, since one vector alone is bound by latency.
    ForEachBlock<kLanes, (kCount > 4 ? kCount / 2 : kCount - 1)>(size, visit, first);
  } else if constexpr (kLanes > 1) {
    ForEachBlock<kLanes / 2, 1>(size, visit, first);
  }
}

// Like ForEachBlock, with fewer sizes: kCount vectors, 4 vectors, one vector, 4 values, one value.
template <int kLanes, int kCount, typename Visit>
TF_ROI_INLINE void ForEachCoarseBlock(int64_t size, Visit&& visit, int64_t first = 0) {
  for (; size - first >= kLanes * kCount; first += kLanes * kCount) {
    visit(Block<kLanes, kCount>{}, first);
  }
  if constexpr (kCount > 1) {
    ForEachCoarseBlock<kLanes, (kCount > 4 ? 4 : 1)>(size, visit, first);
  } else if constexpr (kLanes > 1) {
    ForEachCoarseBlock<(kLanes > 4 ? 4 : 1), 1>(size, visit, first);
  }
}

// Covers a pixel's channels. Every size of block is another inlined copy of a loop, and their
// number sets the build's time. So only a loop that is `kTuned` gets them all.
template <typename T, int kCount, bool kTuned = std::is_same_v<T, float>, typename Visit>
TF_ROI_INLINE void ForEachChannelBlock(int64_t channels, Visit&& visit) {
  if constexpr (kTuned) {
    ForEachBlock<kFullLanes<T>, kCount>(channels, visit);
  } else {
    ForEachCoarseBlock<kFullLanes<T>, (sizeof(T) == 8 ? Min(kCount, 4) : kCount)>(channels, visit);
  }
}

// Covers `size` values from `result` on with single vectors. Calls `visit(block, offset, stream)`,
// where `stream` is false outside the whole cache lines.
template <typename T, typename Visit>
TF_ROI_INLINE void ForEachStore(const T* result, int64_t size, bool stream, Visit&& visit) {
  constexpr int kLine = 64 / sizeof(T), kLanes = kFullLanes<T>;
  int64_t at = 0;
  const auto plain = [&](auto block, int64_t offset)
                         TF_ROI_INLINE_LAMBDA { visit(block, offset, false); };
  if (stream && size >= 4 * kLine) {
    at = -reinterpret_cast<uintptr_t>(result) % 64 / sizeof(T);
    ForEachBlock<kLanes, 1>(at, plain);
    for (const int64_t end = size - (size - at) % kLine; at < end; at += kLanes) {
      visit(Block<kLanes, 1>{}, at, true);
    }
  }
  ForEachBlock<kLanes, 1>(size, plain, at);
}

template <typename Real>
void AddScaled(const Real* from, Real weight, int64_t size, Real* to) {
  ForEachBlock<kFullLanes<Real>, 1>(size, [=](auto block, int64_t at) TF_ROI_INLINE_LAMBDA {
    constexpr int kLanes = decltype(block)::kLanes;
    Store<kLanes>(Load<kLanes>(to + at) + weight * Load<kLanes>(from + at), to + at);
  });
}

}  // namespace
}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_SIMD_SIMD_H_
