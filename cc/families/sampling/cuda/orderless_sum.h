// A sum whose bits do not depend on the order of its terms, which it must be shown twice.
//
// The first round finds the largest. The second rounds each to a fixed point far below that, and
// adds integers. That loses less than adding floats would.
#ifndef TF_ROI_CC_FAMILIES_SAMPLING_CUDA_ORDERLESS_SUM_H_
#define TF_ROI_CC_FAMILIES_SAMPLING_CUDA_ORDERLESS_SUM_H_

#include <math.h>

#include "cc/cuda/runtime/launch.h"

namespace tf_roi::cuda {

// For fewer than 2^31 terms.
template <typename Real>
class OrderlessSum {
 public:
  TF_ROI_DEVICE void Survey(Real term) {
    const bool is_finite = IsFinite(term);
    largest_ = Max(largest_, is_finite ? Max(term, -term) : 0);
    not_finite_ += is_finite ? 0 : term;
  }

  TF_ROI_DEVICE void EndSurvey() {
    int exponent;
    frexp(largest_, &exponent);
    scale_ = ldexp(Real{1}, Min(kLimbBits - exponent, kLongestShift));
  }

  TF_ROI_DEVICE void Add(Real term) {
    Real rest = IsFinite(term) ? term * scale_ : 0;
    TF_ROI_UNROLL
    for (int64_t& limb : limbs_) {
      const Real whole = rint(rest);
      limb += static_cast<int>(whole);
      rest = (rest - whole) * kLimb;
    }
  }

  TF_ROI_DEVICE Real total() const {
    Real sum = 0;
    TF_ROI_UNROLL
    for (int i = kLimbs - 1; i >= 0; --i) sum = static_cast<Real>(limbs_[i]) + sum / kLimb;
    return not_finite_ == 0 ? sum / scale_ : not_finite_;
  }

 private:
  // A limb's share of one term fits in an int, since most GPUs convert to 64 bits very slowly.
  static constexpr int kLimbBits = 30, kLimbs = sizeof(Real) / 4;
  static constexpr Real kLimb = 1 << kLimbBits;
  static constexpr int kLongestShift = sizeof(Real) == 4 ? 127 : 1023;

  Real largest_ = 0, not_finite_ = 0, scale_ = 1;
  int64_t limbs_[kLimbs] = {};
};

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_SAMPLING_CUDA_ORDERLESS_SUM_H_
