// The CUDA backend. Every pointer in a problem but `levels` is to device memory.
// A bad box gives a crop of NaN and no gradient, and a bad unpool index is skipped.
#ifndef TF_ROI_CC_CUDA_BACKEND_H_
#define TF_ROI_CC_CUDA_BACKEND_H_

#include "cc/core/box_coder.h"
#include "cc/core/max_pool.h"
#include "cc/core/roi_align.h"
#include "cc/core/roi_pool.h"
#include "cc/core/status.h"
#include "cc/cuda/context.h"

namespace tf_roi {

Status RunRegions(Pass pass, const RegionProblem& problem, const AlignSettings& settings,
                  const cuda::Context& context);
Status RunRegions(Pass pass, const RegionProblem& problem, const RoiPoolSettings& settings,
                  const cuda::Context& context);
Status RunBoxCoder(const CoderProblem& problem, const cuda::Context& context);
Status RunMaxPool(Pass pass, const PoolProblem& problem, const cuda::Context& context);
// Forward, it writes the maps. Backward, it writes the values.
Status RunMaxUnpool(Pass pass, const IndexedMaps& tensors, const cuda::Context& context);

}  // namespace tf_roi

#endif  // TF_ROI_CC_CUDA_BACKEND_H_
