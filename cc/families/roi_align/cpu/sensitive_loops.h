// The loops of position-sensitive means. A bin's channels are no neighbours there, so these take
// one value at a time, in any layout.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_SENSITIVE_LOOPS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_SENSITIVE_LOOPS_H_

#include "cc/cpu/runtime/isa.h"
#include "cc/cpu/runtime/plane.h"
#include "cc/families/roi_align/cpu/tap_matrix.h"

namespace tf_roi::cpu {

// Some of a box's bins, with a line of taps for each of their rows and columns.
template <typename Real>
struct BinTaps {
  Rectangle bins;
  TapMatrix<Real> rows;
  TapMatrix<Real> columns;
};

// A pixel of `sums` has all channels of the first bin, then those of the second, and so on.
// `scratch` has room for one bin's.
template <typename T, typename Feature = T>
struct SensitiveLoops {
  using Real = RealFor<T>;

  void (*store)(Strided<const Feature> map, BinTaps<Real> taps, Strided<T> crop, Real* scratch);
  void (*add)(Strided<const T> crop, BinTaps<Real> taps, Rectangle tile, Plane<Real> sums,
              Real* scratch);
  // Moves the sums to their tile of the map, and leaves zeros.
  void (*drain)(Plane<Real> sums, Rectangle bins, Rectangle tile, Strided<T> map);
  Real (*dot)(const T* a, int64_t a_step, const T* b, int64_t b_step, int64_t size);

  template <Isa>
  static SensitiveLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_SENSITIVE_LOOPS_H_
