#include "tensorflow/core/platform/denormal.h"
#include "tensorflow/core/platform/threadpool.h"

#include "cc/cpu/runtime/isa.h"
#include "cc/cpu/runtime/result_cache.h"
#include "cc/cpu/runtime/thread_pool.h"
#include "cc/tensorflow/op_kernel.h"

namespace tf_roi {
namespace {

struct CachingAllocator : tensorflow::Allocator {
  std::string Name() override { return "tf_roi_results"; }
  void* AllocateRaw(size_t /*alignment*/, size_t bytes) override { return cache.Allocate(bytes); }
  void DeallocateRaw(void* data) override { cache.Free(data); }
  tensorflow::AllocatorMemoryType GetMemoryType() const override {
    return tensorflow::AllocatorMemoryType::kHostPageable;
  }

  cpu::ResultCache cache{cpu::ResultCacheLimit().value_or(0)};
};

struct CpuDevice {
  static constexpr bool kIsHost = true;

  // Only TensorFlow's plain allocator is replaced. The others keep their memory, or must pin it.
  static tensorflow::Allocator* ResultAllocator(tensorflow::Allocator* usual, int64_t bytes) {
    static auto* caching = new CachingAllocator;  // Tensors may outlive every static object.
    return caching->cache.Suits(bytes) && usual->Name() == "cpu" ? caching : usual;
  }

  template <typename Function>
  static Status Run(OpKernelContext* context, Function&& function) {
    // The pool's threads flush subnormals. This one must too, or who ran a task would show.
    const tensorflow::port::ScopedFlushDenormal flush;
    const auto* intra_op = context->device()->tensorflow_cpu_worker_threads();
    const cpu::ThreadPool pool{intra_op->num_threads, [intra_op](std::function<void()> task) {
                                 intra_op->workers->Schedule(std::move(task));
                               }};
    return function(&pool);
  }
};

const bool on_cpu = RegisterKernels<CpuDevice>(tensorflow::DEVICE_CPU);

}  // namespace
}  // namespace tf_roi

// For tf_roi.build_info().
extern "C" const char* TfRoiInstructionSet() { return tf_roi::cpu::ActiveIsaName(); }

// For the check at import.
extern "C" bool TfRoiCacheLimitIsValid() { return tf_roi::cpu::ResultCacheLimit().has_value(); }
