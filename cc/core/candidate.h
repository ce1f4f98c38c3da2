// The order of scores, for suppression, sampling and scoring on every device.
#ifndef TF_ROI_CC_CORE_CANDIDATE_H_
#define TF_ROI_CC_CORE_CANDIDATE_H_

#include <string.h>

#include <type_traits>

#include "cc/core/base.h"

namespace tf_roi {

// An integer that rises as the score falls. Both zeros have one key, and so have the subnormal
// numbers, which a CPU under TensorFlow reads as zero and a GPU does not.
template <typename Real>
using ScoreKey = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;

template <typename Real>
TF_ROI_INLINE ScoreKey<Real> KeyOf(Real score) {
  constexpr ScoreKey<Real> kMagnitude = ScoreKey<Real>(-1) >> 1;
  constexpr int kFractionBits = sizeof(Real) == 4 ? 23 : 52;
  ScoreKey<Real> bits;
  memcpy(&bits, &score, sizeof(bits));
  if ((bits & kMagnitude) >> kFractionBits == 0) return kMagnitude;
  return bits > kMagnitude ? bits : kMagnitude - bits;
}

// Sorting these puts the best first. Of equal scores, the lower index comes first.
template <typename Real>
struct alignas(2 * sizeof(Real)) Candidate {
  uint32_t index;
  ScoreKey<Real> key;

  TF_ROI_INLINE bool operator<(const Candidate& other) const {
    if constexpr (sizeof(Real) == 4) {
      return (uint64_t{key} << 32 | index) < (uint64_t{other.key} << 32 | other.index);
    } else {
      return key != other.key ? key < other.key : index < other.index;
    }
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_CANDIDATE_H_
