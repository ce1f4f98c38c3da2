#include <functional>
#include <utility>

#include "cc/cpu/runtime/thread_pool.h"
#include "cc/xla/handler.h"

namespace tf_roi {
namespace {

// XLA has already set this thread to flush subnormals, as the pool's threads do.
ffi::Error RunOnCpu(std::string_view op, std::string_view attributes, ffi::RemainingArgs operands,
                    ffi::RemainingRets results, ffi::ThreadPool threads) {
  const cpu::ThreadPool pool{
      static_cast<int>(threads.num_threads()),
      [&threads](std::function<void()> task) { threads.Schedule(std::move(task)); }};
  return RunCustomCall(op, attributes, operands, results, &pool);
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(TfRoiCpuHandler, RunOnCpu, BindOperands().Ctx<ffi::ThreadPool>());

}  // namespace tf_roi
