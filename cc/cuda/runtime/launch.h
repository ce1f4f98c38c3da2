// Launches and workspace, with failures as a Status.
#ifndef TF_ROI_CC_CUDA_RUNTIME_LAUNCH_H_
#define TF_ROI_CC_CUDA_RUNTIME_LAUNCH_H_

#include <cuda_runtime.h>

#include "cc/core/base.h"
#include "cc/core/status.h"
#include "cc/cuda/runtime/context.h"

#define TF_ROI_DEVICE __device__ __forceinline__
#define TF_ROI_REINSTALL \
  "pip install --force-reinstall --no-deps --no-cache-dir <tf_roi's source folder or git URL>"

namespace tf_roi::cuda {

constexpr int kWarp = 32;
constexpr unsigned kWholeWarp = 0xffffffff;

// For __launch_bounds__. Code for older GPUs needs more registers, and would spill under a cap.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#define TF_ROI_LEAST_BLOCKS(count) 1
#else
#define TF_ROI_LEAST_BLOCKS(count) count
#endif

// What to do about an error that says the build does not fit the machine.
inline const char* Remedy(cudaError_t error) {
  switch (error) {
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
    case cudaErrorUnsupportedPtxVersion:
      return ". tf_roi was built without code for this GPU. Rebuild it on this machine: "
             "TF_ROI_CUDA_ARCHITECTURES=native " TF_ROI_REINSTALL;
    case cudaErrorInsufficientDriver:
    case cudaErrorCallRequiresNewerDriver:
      return ". The driver is too old for the CUDA that tf_roi was built with. Update it, or "
             "rebuild with TF_ROI_NVCC unset: " TF_ROI_REINSTALL;
    default:
      return "";
  }
}

inline Status Check(cudaError_t error) {
  if (error == cudaSuccess) return {};
  return Error(Status::kInternal, "a CUDA call failed: ", cudaGetErrorString(error), Remedy(error));
}

inline Status CheckGridSize(int64_t blocks) {
  if (blocks <= INT32_MAX) return {};
  return Error(Status::kOutOfMemory, "this needs ", blocks, " CUDA blocks, more than a grid holds");
}

// Without the <<< >>> syntax, so that the tests' emulator can compile the same source.
template <typename... Parameters, typename... Arguments>
Status Launch(const Context& context, void (*kernel)(Parameters...), int64_t blocks, int threads,
              const Arguments&... arguments) {
  if (blocks == 0) return {};
  TF_ROI_RETURN_IF_ERROR(CheckGridSize(blocks));
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(blocks));
  config.blockDim = dim3(threads);
  config.stream = static_cast<cudaStream_t>(context.stream);
  return Check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

// For a kernel with a thread for each of `count` items, which finds its own with ItemIndex.
constexpr int kItemThreads = 256;

template <typename... Parameters, typename... Arguments>
Status LaunchItems(const Context& context, void (*kernel)(Parameters...), int64_t count,
                   const Arguments&... arguments) {
  return Launch(context, kernel, CeilDiv<int64_t>(count, kItemThreads), kItemThreads, arguments...);
}

TF_ROI_DEVICE int64_t ItemIndex() { return int64_t{blockIdx.x} * kItemThreads + threadIdx.x; }

inline Status CountMultiprocessors(int* count) {
  int device;
  TF_ROI_RETURN_IF_ERROR(Check(cudaGetDevice(&device)));
  return Check(cudaDeviceGetAttribute(count, cudaDevAttrMultiProcessorCount, device));
}

// About how many blocks of `threads` fill the GPU. Enough for a kernel that loops over its work.
inline Status CountResidentBlocks(int threads, int* count) {
  constexpr int kThreadsOfMultiprocessor = 2048;
  TF_ROI_RETURN_IF_ERROR(CountMultiprocessors(count));
  *count *= kThreadsOfMultiprocessor / threads;
  return {};
}

template <typename T>
Status Allocate(const Context& context, int64_t count, T** data) {
  const int64_t bytes = count * static_cast<int64_t>(sizeof(T));
  *data = bytes ? static_cast<T*>(context.allocate(bytes)) : nullptr;
  if (*data || !bytes) return {};
  return Error(Status::kOutOfMemory, "could not allocate ", bytes, " bytes of GPU workspace");
}

inline Status Clear(const Context& context, void* data, int64_t bytes) {
  if (bytes == 0) return {};
  return Check(cudaMemsetAsync(data, 0, bytes, static_cast<cudaStream_t>(context.stream)));
}

// The smallest power of two that covers `wanted` threads, up to `most`, as its logarithm.
inline int LogLanes(int64_t wanted, int most) {
  int log = 0;
  while ((1 << log) < Min<int64_t>(wanted, most)) ++log;
  return log;
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_RUNTIME_LAUNCH_H_
