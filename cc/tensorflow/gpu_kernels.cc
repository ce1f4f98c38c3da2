#include "xla/stream_executor/stream.h"

#include "cc/tensorflow/gpu_device.h"

namespace tf_roi {
namespace {

void* ComputeStream(OpKernelContext* context) {
  return context->op_device_context()->stream()->platform_specific_handle().stream;
}

const bool on_gpu = RegisterKernels<GpuDevice<ComputeStream>>(tensorflow::DEVICE_GPU);

}  // namespace
}  // namespace tf_roi
