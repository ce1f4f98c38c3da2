// The weights of RoIAlign's average mode along one axis.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_TAP_MATRIX_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_TAP_MATRIX_H_

#include "cc/families/roi_align/samples.h"

namespace tf_roi::cpu {

template <typename Real>
struct Taps {
  const Tap<Real>* first;
  const Tap<Real>* last;

  TF_ROI_INLINE const Tap<Real>* begin() const { return first; }
  TF_ROI_INLINE const Tap<Real>* end() const { return last; }
  TF_ROI_INLINE bool empty() const { return first == last; }
};

// A sparse matrix: each line of the result is a weighted sum of lines of the source.
template <typename Real>
struct TapMatrix {
  const int64_t* starts;
  const Tap<Real>* taps;
  int lines;

  TF_ROI_INLINE Taps<Real> operator[](int line) const {
    return {taps + starts[line], taps + starts[line + 1]};
  }
  TF_ROI_INLINE int64_t size() const { return starts[lines]; }
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_TAP_MATRIX_H_
