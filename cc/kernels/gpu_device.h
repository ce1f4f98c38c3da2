// Runs the CUDA backend from an OpKernel.
#ifndef TF_ROI_CC_KERNELS_GPU_DEVICE_H_
#define TF_ROI_CC_KERNELS_GPU_DEVICE_H_

#include <vector>

#include "cc/cuda/backend.h"
#include "cc/kernels/kernel.h"

namespace tf_roi {

// `FindStream` is a parameter so that the tests can run the rest of this without a GPU.
template <void* (*FindStream)(OpKernelContext*)>
struct GpuDevice {
  static tensorflow::Allocator* ResultAllocator(tensorflow::Allocator* usual, int64_t) {
    return usual;
  }

  template <typename Function>
  static Status Run(OpKernelContext* context, Function&& function) {
    // Released before the kernels have run, which is safe: the allocator serves this one stream.
    std::vector<Tensor> workspace;
    const auto allocate = [&](int64_t bytes) -> void* {
      Tensor& tensor = workspace.emplace_back();
      const bool ok = context->allocate_temp(tensorflow::DT_UINT8, {bytes}, &tensor).ok();
      return ok ? tensor.data() : nullptr;
    };
    return function(cuda::Context{FindStream(context), allocate});
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_KERNELS_GPU_DEVICE_H_
