// The vector loop that checks unpooling's indices.
#ifndef TF_ROI_CC_FAMILIES_MAX_POOL_CPU_UNPOOL_LOOPS_H_
#define TF_ROI_CC_FAMILIES_MAX_POOL_CPU_UNPOOL_LOOPS_H_

#include "cc/core/base.h"
#include "cc/cpu/runtime/isa.h"

namespace tf_roi::cpu {

template <typename Index>
struct UnpoolLoops {
  struct Reach {
    int64_t low;
    int64_t high;
  };

  // The half-open range of the indices, without -1. It ends past `pixels` if one is out of range.
  Reach (*reach)(const Index* indices, int64_t count, int pixels);

  template <Isa>
  static UnpoolLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_MAX_POOL_CPU_UNPOOL_LOOPS_H_
