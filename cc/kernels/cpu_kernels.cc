#include "tensorflow/core/platform/denormal.h"
#include "tensorflow/core/platform/threadpool.h"

#include "cc/cpu/backend.h"
#include "cc/cpu/isa.h"
#include "cc/kernels/kernel.h"

namespace tf_roi {
namespace {

struct CpuDevice {
  template <typename Function>
  static Status Run(OpKernelContext* context, Function&& function) {
    // The pool's threads flush subnormals. This one must too, or who ran a task would show.
    const tensorflow::port::ScopedFlushDenormal flush;
    const auto* intra_op = context->device()->tensorflow_cpu_worker_threads();
    return function(cpu::ThreadPool{intra_op->num_threads, [intra_op](std::function<void()> task) {
                                      intra_op->workers->Schedule(std::move(task));
                                    }});
  }
};

const bool registered = RegisterKernels<CpuDevice>(tensorflow::DEVICE_CPU);

}  // namespace
}  // namespace tf_roi

// For tf_roi.build_info().
extern "C" const char* TfRoiInstructionSet() { return tf_roi::cpu::ActiveIsaName(); }
