// The box coder's vector loop, for upright boxes in float32.
#ifndef TF_ROI_CC_FAMILIES_BOX_CODER_CPU_CODER_LOOPS_H_
#define TF_ROI_CC_FAMILIES_BOX_CODER_CPU_CODER_LOOPS_H_

#include "cc/cpu/runtime/isa.h"
#include "cc/families/box_coder/formulas.h"

namespace tf_roi::cpu {

// Consecutive boxes of the result, and what they are made from.
template <typename Real>
struct BoxRun {
  const Real* inputs[CoderProblem::kInputs];
  bool advances[CoderProblem::kInputs];  // Otherwise one box serves the whole run.
  Real* result;
  int64_t count;
};

struct BoxCoderLoops {
  // A box gets the same bits wherever it lies in a run.
  void (*code)(BoxCoder<float> coder, const BoxRun<float>& run);

  template <Isa>
  static BoxCoderLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_BOX_CODER_CPU_CODER_LOOPS_H_
