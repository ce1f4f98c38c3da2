// Chooses among the builds of the vector loops at run time.
#ifndef TF_ROI_CC_CPU_RUNTIME_ISA_H_
#define TF_ROI_CC_CPU_RUNTIME_ISA_H_

namespace tf_roi::cpu {

enum class Isa { kBaseline, kAvx2, kAvx512 };

// The best that this processor has, capped by the environment variable TF_ROI_ISA.
Isa ActiveIsa();

// Null if TF_ROI_ISA names no instruction set.
const char* ActiveIsaName();

// `Loops` is a table of function pointers, and each build defines its own `Loops::For<isa>()`.
template <typename Loops>
Loops ActiveLoops() {
#ifdef __x86_64__
  if (ActiveIsa() == Isa::kAvx512) return Loops::template For<Isa::kAvx512>();
  if (ActiveIsa() == Isa::kAvx2) return Loops::template For<Isa::kAvx2>();
#endif
  return Loops::template For<Isa::kBaseline>();
}

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_RUNTIME_ISA_H_
