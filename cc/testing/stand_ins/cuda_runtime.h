// The part of CUDA that this project uses, on top of the emulator. Every call finishes at once.
#ifndef TF_ROI_CC_TESTING_STAND_INS_CUDA_RUNTIME_H_
#define TF_ROI_CC_TESTING_STAND_INS_CUDA_RUNTIME_H_

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <chrono>

#include "cc/testing/emulator.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __shared__ static
#define TF_ROI_TEXT(tokens) #tokens
#define TF_ROI_PLACE(line) __FILE__ ":" TF_ROI_TEXT(line)
#define __syncthreads() tf_roi::emulator::Barrier(TF_ROI_PLACE(__LINE__))
#define __syncthreads_or(vote) tf_roi::emulator::BarrierOr(TF_ROI_PLACE(__LINE__), vote)

static const auto& threadIdx = tf_roi::emulator::thread_index;
static const auto& blockIdx = tf_roi::emulator::block_index;
static const auto& blockDim = tf_roi::emulator::block_size;
static const auto& gridDim = tf_roi::emulator::grid_size;

struct [[gnu::may_alias]] alignas(16) uint4 {
  unsigned x, y, z, w;
};

inline unsigned __ballot_sync(unsigned, bool vote) { return tf_roi::emulator::Ballot(vote); }
inline unsigned __shfl_xor_sync(unsigned, unsigned value, int bits) {
  return tf_roi::emulator::Shuffle(value, threadIdx.x % 32 ^ bits);
}
inline void __threadfence() { tf_roi::emulator::Fence(); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }

inline float __uint_as_float(unsigned bits) {
  float value;
  memcpy(&value, &bits, sizeof(value));
  return value;
}

template <typename T>
T __ldg(const T* from) {
  return *from;
}

template <typename T>
void __stcs(T* to, T value) {
  *to = value;
}

// Relaxed, as on a GPU: they order nothing else.
inline int atomicAdd(int* at, int value) { return __atomic_fetch_add(at, value, __ATOMIC_RELAXED); }
inline int atomicOr(int* at, int value) { return __atomic_fetch_or(at, value, __ATOMIC_RELAXED); }

template <typename T, typename Replaces>
void ReplaceIf(T* at, T value, Replaces replaces) {
  T old = __atomic_load_n(at, __ATOMIC_RELAXED);
  while (replaces(value, old) &&
         !__atomic_compare_exchange_n(at, &old, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

inline void atomicMin(int* at, int value) { ReplaceIf(at, value, std::less()); }

template <typename T>
void atomicMax(T* at, T value) {
  ReplaceIf(at, value, std::greater());
}

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorInsufficientDriver = 35,
  cudaErrorCallRequiresNewerDriver = 36,
  cudaErrorInvalidDeviceFunction = 98,
  cudaErrorNoKernelImageForDevice = 209,
  cudaErrorUnsupportedPtxVersion = 222,
};
enum cudaMemcpyKind { cudaMemcpyDefault };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount };
using cudaStream_t = struct EmulatedStream*;
using cudaEvent_t = std::chrono::steady_clock::time_point*;

struct dim3 {
  explicit dim3(unsigned x = 1) : x(x) {}
  unsigned x;
};

struct cudaLaunchConfig_t {
  dim3 gridDim{}, blockDim{};
  cudaStream_t stream;
};

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  const unsigned blocks = config->gridDim.x, threads = config->blockDim.x;
  if (blocks == 0 || threads == 0 || threads > 1024) return cudaErrorInvalidConfiguration;
  if (const char* code = getenv("TF_ROI_FAIL_LAUNCHES")) return cudaError_t(atoi(code));
  tf_roi::emulator::RunGrid(config->stream, blocks, threads, reinterpret_cast<const void*>(kernel),
                            [&] { kernel(arguments...); });
  return cudaSuccess;
}

inline const char* cudaGetErrorString(cudaError_t) { return "the emulator's error"; }
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr, int) {
  return *value = tf_roi::emulator::CountMultiprocessors(), cudaSuccess;
}
inline cudaError_t cudaMalloc(void** data, size_t bytes) {
  return *data = malloc(bytes), cudaSuccess;
}
inline cudaError_t cudaFree(void* data) { return free(data), cudaSuccess; }
inline cudaError_t cudaMemset(void* data, int byte, size_t bytes) {
  return memset(data, byte, bytes), cudaSuccess;
}

inline cudaError_t cudaMemsetAsync(void* data, int byte, size_t bytes, cudaStream_t stream) {
  tf_roi::emulator::Fill(stream, data, byte, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
  return memcpy(to, from, bytes), cudaSuccess;
}

inline cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return *event = new std::chrono::steady_clock::time_point, cudaSuccess;
}

inline cudaError_t cudaEventDestroy(cudaEvent_t event) { return delete event, cudaSuccess; }
inline cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }

inline cudaError_t cudaEventRecord(cudaEvent_t event) {
  return *event = std::chrono::steady_clock::now(), cudaSuccess;
}

inline cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  return *milliseconds = std::chrono::duration<float, std::milli>(*stop - *start).count(),
         cudaSuccess;
}

#endif  // TF_ROI_CC_TESTING_STAND_INS_CUDA_RUNTIME_H_
