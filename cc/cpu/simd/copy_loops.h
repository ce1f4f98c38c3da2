// Vector loops that every operator uses.
#ifndef TF_ROI_CC_CPU_SIMD_COPY_LOOPS_H_
#define TF_ROI_CC_CPU_SIMD_COPY_LOOPS_H_

#include "cc/core/dtype.h"
#include "cc/cpu/runtime/isa.h"

namespace tf_roi::cpu {

// These may stream to a result of any alignment.
template <typename T>
struct CopyLoops {
  // Rounds finished sums to the feature type, and leaves zeros in their place.
  void (*drain)(RealFor<T>* sums, int64_t size, T* result, bool stream);
  void (*zero)(T* result, int64_t size, bool stream);
  void (*stream)(const T* values, int64_t size, T* result);

  template <Isa>
  static CopyLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_SIMD_COPY_LOOPS_H_
