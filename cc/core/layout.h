// Kernels are written for channels last. This lists the tensors that a backend has to transpose to
// run one on channels-first data.
#ifndef TF_ROI_CC_CORE_LAYOUT_H_
#define TF_ROI_CC_CORE_LAYOUT_H_

#include <vector>

#include "cc/core/regions.h"

namespace tf_roi {

// A tensor of [batch, channels, pixels], or of [batch, pixels, channels].
struct Operand {
  void** data;  // A field of the problem, so that it can be pointed at the transposed copy.
  int64_t batch;
  int64_t pixels;
  int element_bytes;
  bool written;

  int64_t bytes(int64_t channels) const { return batch * pixels * channels * element_bytes; }
};

// Makes `problem` refer to `levels`, a copy of its own, and returns the tensors that `pass` uses.
std::vector<Operand> RegionOperands(Pass pass, RegionProblem* problem, std::vector<Level>* levels);

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_LAYOUT_H_
