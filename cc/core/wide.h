// A float32 with about 35 bits, for the few steps that need them. Most GPUs compute float64 32 to
// 64 times slower. Every step must be rounded on its own, with no fused multiply-add.
#ifndef TF_ROI_CC_CORE_WIDE_H_
#define TF_ROI_CC_CORE_WIDE_H_

#include <type_traits>

#include "cc/core/base.h"

namespace tf_roi {

// The number is the sum of both.
struct Wide {
  float high;
  float low;

  // With 12 bits in `high`, so that the product of two is exact.
  TF_ROI_INLINE Wide Shortened() const {
    const float head = BitCast<float>(BitCast<uint32_t>(high) & 0xfffff000);
    return {head, (high - head) + low};
  }
};

TF_ROI_INLINE Wide operator-(Wide a) { return {-a.high, -a.low}; }

TF_ROI_INLINE Wide operator+(Wide a, Wide b) {
  const float sum = a.high + b.high, part = sum - a.high;
  const float lost = (a.high - (sum - part)) + (b.high - part);
  return {sum, lost + (a.low + b.low)};
}

TF_ROI_INLINE Wide operator-(Wide a, Wide b) { return a + -b; }

// The order of the factors changes no bit, so that equal angles differ by exactly 0.
TF_ROI_INLINE Wide operator*(Wide a, Wide b) {
  a = a.Shortened(), b = b.Shortened();
  return {a.high * b.high, (a.high * b.low + a.low * b.high) + a.low * b.low};
}

// float64 is wide enough as it is.
template <typename Real>
using WideFor = std::conditional_t<std::is_same_v<Real, float>, Wide, double>;

TF_ROI_INLINE Wide AsWide(float value) { return {value, 0}; }
TF_ROI_INLINE double AsWide(double value) { return value; }

TF_ROI_INLINE float Rounded(Wide value) { return value.high + value.low; }
TF_ROI_INLINE double Rounded(double value) { return value; }

// The first sum is exact wherever it cancels.
TF_ROI_INLINE float RoundedSum(Wide a, float b) { return (a.high + b) + a.low; }
TF_ROI_INLINE double RoundedSum(double a, double b) { return a + b; }

template <typename Real>
TF_ROI_INLINE WideFor<Real> WideFromDouble(double value) {
  const Real high = static_cast<Real>(value);
  return AsWide(high) + AsWide(static_cast<Real>(value - high));
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_WIDE_H_
