// Pasting's vector loops, which run along a row of the image.
#ifndef TF_ROI_CC_FAMILIES_PASTE_CPU_PASTE_LOOPS_H_
#define TF_ROI_CC_FAMILIES_PASTE_CPU_PASTE_LOOPS_H_

#include "cc/cpu/runtime/isa.h"
#include "cc/families/paste/geometry.h"

namespace tf_roi::cpu {

template <typename Real>
struct PasteLoops {
  // Writes `count` pixels between two rows of the mask: Real, or bool if the problem has a
  // threshold.
  void (*blend)(const PasteSettings& settings, Between<Real> at, const Real* first,
                const Real* second, int count, void* pixels);

  // The reverse: adds each row's share of a gradient to it.
  void (*spread)(Between<Real> at, const Real* pixels, int count, Real* first, Real* second);

  // Writes zeros. Only the whole cache lines are streamed.
  void (*clear)(char* data, int64_t bytes, bool stream);

  template <Isa>
  static PasteLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_PASTE_CPU_PASTE_LOOPS_H_
