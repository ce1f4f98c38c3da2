// exp and log on vectors of float32, within 2 ulp. The rules of simd.h apply.
#ifndef TF_ROI_CC_CPU_SIMD_VECTOR_MATH_H_
#define TF_ROI_CC_CPU_SIMD_VECTOR_MATH_H_

#include <math.h>

#include "cc/cpu/simd/simd.h"

namespace tf_roi::cpu {
namespace {

struct VectorMath {
  using Floats = Vector<float, kFullLanes<float>>;
  using Ints = Vector<int32_t, kFullLanes<float>>;

  // exp(x) = 2^n * exp(x - n ln 2), with the rest small enough for a short Taylor series.
  static TF_ROI_INLINE Floats Exp(Floats x) {
    x = x < -104 ? Floats{} - 104 : x;
    x = x > 89 ? Floats{} + 89 : x;
    constexpr float kRounder = 0x1.8p23f;  // Adding it leaves the nearest integer in the low bits.
    const Floats shifted = x * 1.44269504f + kRounder, n = shifted - kRounder;
    const Floats rest = x - n * kLn2High - n * kLn2Low;
    const Floats series =
        Polynomial(rest, {1.f / 5040, 1.f / 720, 1.f / 120, 1.f / 24, 1.f / 6, 0.5f});
    // In two factors, since 2^128 is no float32. The mask keeps the bits of a NaN from overflowing.
    const Ints power = ((BitCast<Ints>(shifted) & 0x3ff) ^ 0x200) - 0x200, half = power >> 1;
    return (series * rest * rest + rest + 1) * PowerOfTwo(half) * PowerOfTwo(power - half);
  }

  // For x that is not negative. A subnormal counts as zero, as it does in TensorFlow.
  // log(x) = n ln 2 + log(1 + f), with 1 + f between the square roots of 1/2 and 2.
  static TF_ROI_INLINE Floats Log(Floats x) {
    constexpr int32_t kRootHalf = 0x3f3504f3;
    const Ints moved = (BitCast<Ints>(x) & 0x7fffffff) - kRootHalf;
    const Floats n = __builtin_convertvector(moved >> 23, Floats);
    const Floats f = BitCast<Floats>((moved & 0x7fffff) + kRootHalf) - 1, square = f * f;
    // (log(1 + f) - f + f^2 / 2) / f^3, interpolated at Chebyshev's points.
    const Floats tail = Polynomial(f, {-0.0790274377f, 0.126223198f, -0.129981838f, 0.142144959f,
                                       -0.166412815f, 0.200010451f, -0.250003064f, 0.333333307f});
    const Floats result = (tail * f - 0.5f) * square + n * kLn2Low + f + n * kLn2High;
    return x < 0x1p-126f ? Floats{} - INFINITY : x < INFINITY ? result : x;
  }

 private:
  // The first has few enough bits that its product with an exponent is exact.
  static constexpr float kLn2High = 0x1.63p-1f;
  static constexpr float kLn2Low = 0.6931471805599453 - kLn2High;

  // From the highest power down.
  template <int kSize>
  static TF_ROI_INLINE Floats Polynomial(Floats x, const float (&coefficients)[kSize]) {
    Floats sum = Floats{} + coefficients[0];
    TF_ROI_UNROLL
    for (int i = 1; i < kSize; ++i) sum = sum * x + coefficients[i];
    return sum;
  }

  static TF_ROI_INLINE Floats PowerOfTwo(Ints power) {
    return BitCast<Floats>(BitCast<Vector<uint32_t, kFullLanes<float>>>(power + 127) << 23);
  }
};

}  // namespace
}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_SIMD_VECTOR_MATH_H_
