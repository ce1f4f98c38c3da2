// RoIAlign on a GPU. Every pointer in the problem but `levels` is to device memory.
#ifndef TF_ROI_CC_CUDA_ROI_ALIGN_H_
#define TF_ROI_CC_CUDA_ROI_ALIGN_H_

#include "cc/core/roi_align.h"
#include "cc/core/status.h"
#include "cc/cuda/context.h"

namespace tf_roi {

// A bad box gives a crop of NaN and no gradient.
Status RunRegions(Pass pass, const RegionProblem& problem, const AlignSettings& settings,
                  const cuda::Context& context);

}  // namespace tf_roi

#endif  // TF_ROI_CC_CUDA_ROI_ALIGN_H_
