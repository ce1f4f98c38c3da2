// What hard and soft suppression share.
#ifndef TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_SELECTION_H_
#define TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_SELECTION_H_

#include "cc/cuda/runtime/warp.h"
#include "cc/families/suppression/cuda/ranking.h"

namespace tf_roi::cuda {

template <typename Figure>
struct alignas(16) Labelled {
  Figure box;
  int64_t label;
};

// By a whole block.
template <typename Real>
TF_ROI_DEVICE void Finish(const SuppressionProblem& problem, const SuppressionImage<Real>& image,
                          int count) {
  for (int slot = count + threadIdx.x; slot < problem.max_detections; slot += blockDim.x) {
    image.WritePadding(slot);
  }
  if (threadIdx.x == 0) image.WriteCount(count);
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_SELECTION_H_
