// Runs a channels-last kernel on channels-first tensors.
#ifndef TF_ROI_CC_CUDA_RUNTIME_TRANSPOSE_H_
#define TF_ROI_CC_CUDA_RUNTIME_TRANSPOSE_H_

#include <functional>
#include <vector>

#include "cc/core/layout.h"
#include "cc/core/status.h"
#include "cc/cuda/runtime/context.h"

namespace tf_roi::cuda {

// Points the operands at channels-last copies in the workspace while `launch` queues its kernels.
Status WithChannelsLast(const std::vector<Operand>& operands, int64_t channels,
                        const Context& context, const std::function<Status()>& launch);

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_RUNTIME_TRANSPOSE_H_
