// What a CUDA launcher needs from its caller. Includes nothing of CUDA.
#ifndef TF_ROI_CC_CUDA_RUNTIME_CONTEXT_H_
#define TF_ROI_CC_CUDA_RUNTIME_CONTEXT_H_

#include <cstdint>
#include <functional>

namespace tf_roi::cuda {

struct Context {
  void* stream;  // A cudaStream_t. Launchers only queue work on it, and never wait.
  // Device memory, aligned to 16 bytes, that lasts until the queued work is done. Null on failure.
  std::function<void*(int64_t bytes)> allocate;
};

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_RUNTIME_CONTEXT_H_
