// The exponential of a float32, or of a vector of them, within 2 ulp. Without fused multiply-add,
// it has the same bits on every device.
#ifndef TF_ROI_CC_CORE_EXPONENTIAL_H_
#define TF_ROI_CC_CORE_EXPONENTIAL_H_

#include "cc/core/base.h"

namespace tf_roi {

// The first has few enough bits that its product with an exponent is exact.
constexpr float kLn2High = 0x1.63p-1f;
constexpr float kLn2Low = 0.6931471805599453 - kLn2High;

// From the highest power down.
template <typename Floats, int kSize>
TF_ROI_INLINE Floats Polynomial(Floats x, const float (&coefficients)[kSize]) {
  Floats sum = Floats{} + coefficients[0];
  TF_ROI_UNROLL
  for (int i = 1; i < kSize; ++i) sum = sum * x + coefficients[i];
  return sum;
}

// exp(x) = 2^n * exp(x - n ln 2), with the rest small enough for a short Taylor series. `Ints` has
// an int32 for each float.
template <typename Ints, typename Floats>
TF_ROI_INLINE Floats Exponential(Floats x) {
  x = x < -104 ? Floats{} - 104 : x;
  x = x > 89 ? Floats{} + 89 : x;
  constexpr float kRounder = 0x1.8p23f;  // Adding it leaves the nearest integer in the low bits.
  const Floats shifted = x * 1.44269504f + kRounder, n = shifted - kRounder;
  const Floats rest = x - n * kLn2High - n * kLn2Low;
  const Floats series =
      Polynomial(rest, {1.f / 5040, 1.f / 720, 1.f / 120, 1.f / 24, 1.f / 6, 0.5f});
  // In two factors, since 2^128 is no float32. The masks keep the bits of a NaN from overflowing.
  const Ints power = ((BitCast<Ints>(shifted) & 0x3ff) ^ 0x200) - 0x200, half = power >> 1;
  const auto two_to_the = [](Ints exponent) TF_ROI_INLINE_LAMBDA {
    return BitCast<Floats>(((exponent + 127) & 0xff) << 23);
  };
  return (series * rest * rest + rest + 1) * two_to_the(half) * two_to_the(power - half);
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_EXPONENTIAL_H_
