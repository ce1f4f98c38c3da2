// The GPU OpKernels over the emulator, as CPU kernels that a node can ask for by label.
#include "cc/tensorflow/gpu_device.h"

namespace tf_roi {
namespace {

void* NoStream(OpKernelContext*) { return nullptr; }

const bool registered = RegisterKernels<GpuDevice<NoStream>>(tensorflow::DEVICE_CPU, "emulated");

}  // namespace
}  // namespace tf_roi
