#include "cc/cuda/runtime/context.h"
#include "cc/xla/handler.h"

namespace tf_roi {
namespace {

ffi::Error RunOnGpu(std::string_view op, std::string_view attributes, ffi::RemainingArgs operands,
                    ffi::RemainingRets results, void* stream, ffi::ScratchAllocator scratch) {
  // Released before the kernels have run, which is safe: the allocator serves this one stream.
  const auto allocate = [&scratch](int64_t bytes) {
    return scratch.Allocate(bytes, 16).value_or(nullptr);
  };
  const cuda::Context context{stream, allocate};
  return RunCustomCall(op, attributes, operands, results, &context);
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(
    TfRoiCudaHandler, RunOnGpu,
    BindOperands().Ctx<ffi::PlatformStream<void*>>().Ctx<ffi::ScratchAllocator>());

}  // namespace tf_roi
