#include <vector>

#include "xla/stream_executor/stream.h"

#include "cc/cuda/runtime/context.h"
#include "cc/tensorflow/op_kernel.h"

namespace tf_roi {
namespace {

struct GpuDevice {
  static constexpr bool kIsHost = false;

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
    void* stream = context->op_device_context()->stream()->platform_specific_handle().stream;
    const cuda::Context device{stream, allocate};
    return function(&device);
  }
};

const bool on_gpu = RegisterKernels<GpuDevice>(tensorflow::DEVICE_GPU);

}  // namespace
}  // namespace tf_roi
