// exp and log on vectors of float32, within 2 ulp. The rules of simd.h apply.
#ifndef TF_ROI_CC_CPU_SIMD_VECTOR_MATH_H_
#define TF_ROI_CC_CPU_SIMD_VECTOR_MATH_H_

#include <math.h>

#include "cc/core/exponential.h"
#include "cc/cpu/simd/simd.h"

namespace tf_roi::cpu {
namespace {

struct VectorMath {
  using Floats = Vector<float, kFullLanes<float>>;
  using Ints = Vector<int32_t, kFullLanes<float>>;

  static TF_ROI_INLINE Floats Exp(Floats x) { return Exponential<Ints>(x); }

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
};

}  // namespace
}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_SIMD_VECTOR_MATH_H_
