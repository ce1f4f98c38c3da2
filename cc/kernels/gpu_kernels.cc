#include "xla/stream_executor/stream.h"

#include "cc/kernels/gpu_device.h"

namespace tf_roi {
namespace {

void* ComputeStream(OpKernelContext* context) {
  return context->op_device_context()->stream()->platform_specific_handle().stream;
}

const bool registered = RegisterKernels<GpuDevice<ComputeStream>>(tensorflow::DEVICE_GPU);

}  // namespace
}  // namespace tf_roi
