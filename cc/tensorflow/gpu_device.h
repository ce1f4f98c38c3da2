// Runs the CUDA backend from an OpKernel.
#ifndef TF_ROI_CC_TENSORFLOW_GPU_DEVICE_H_
#define TF_ROI_CC_TENSORFLOW_GPU_DEVICE_H_

#include <vector>

#include "cc/cuda/runtime/context.h"
#include "cc/tensorflow/op_kernel.h"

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
    const cuda::Context device{FindStream(context), allocate};
    return function(&device);
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_TENSORFLOW_GPU_DEVICE_H_
