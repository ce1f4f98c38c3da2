// What TensorFlow and XLA ask of libcudart, and the little that they need of NVML and cuDNN.
#include <cuda_runtime_api.h>
#include <library_types.h>

#include <cstring>

#include "cc/testing/driver/device.h"

namespace tf_roi::driver {
namespace {

template <typename T, typename Value>
cudaError_t Give(T* result, Value value) {
  *result = static_cast<T>(value);
  return cudaSuccess;
}

// The stream between <<< and >>>, on its way to the launch.
thread_local void* pushed_stream;

}  // namespace

extern "C" {

cudaError_t cudaRuntimeGetVersion(int* version) { return Give(version, CUDART_VERSION); }
cudaError_t cudaDriverGetVersion(int* version) { return Give(version, 13000); }
cudaError_t cudaGetDeviceCount(int* count) { return Give(count, 1); }
cudaError_t cudaGetDevice(int* device) { return Give(device, 0); }
cudaError_t cudaSetDevice(int) { return cudaSuccess; }
cudaError_t cudaFree(void*) { return cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
const char* cudaGetErrorName(cudaError_t) { return "driverDouble"; }
const char* cudaGetErrorString(cudaError_t) { return "the double lacks it"; }
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* most) {
  return Give(most, *least = 0);
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  return Give(value, DeviceAttribute(attribute));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* device, int) {
  *device = {};
  std::strcpy(device->name, kDeviceName);
  device->totalGlobalMem = kMemoryBytes;
  device->major = DeviceAttribute(cudaDevAttrComputeCapabilityMajor);
  device->multiProcessorCount = DeviceAttribute(cudaDevAttrMultiProcessorCount);
  device->maxThreadsPerBlock = DeviceAttribute(cudaDevAttrMaxThreadsPerBlock);
  device->maxThreadsPerMultiProcessor = DeviceAttribute(cudaDevAttrMaxThreadsPerMultiProcessor);
  device->warpSize = DeviceAttribute(cudaDevAttrWarpSize);
  device->sharedMemPerBlock = DeviceAttribute(cudaDevAttrMaxSharedMemoryPerBlock);
  for (int axis = 0; axis < 3; ++axis) {
    device->maxThreadsDim[axis] = DeviceAttribute(cudaDevAttrMaxBlockDimX + axis);
    device->maxGridSize[axis] = DeviceAttribute(cudaDevAttrMaxGridDimX + axis);
  }
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  Copy(to, from, bytes, stream);
  return cudaSuccess;
}
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t) {
  Fill(to, value, 1, bytes);
  return cudaSuccess;
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  LogWait(stream);
  return cudaSuccess;
}

// TensorFlow's compiled kernels.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* kernel, const void*) {
  *kernel = {};
  kernel->maxThreadsPerBlock = DeviceAttribute(cudaDevAttrMaxThreadsPerBlock);
  kernel->ptxVersion = kernel->binaryVersion =
      10 * DeviceAttribute(cudaDevAttrComputeCapabilityMajor);
  return cudaSuccess;
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void*, int, size_t) {
  return Give(blocks, 2);
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int,
                                                                   size_t, unsigned) {
  return Give(blocks, 2);
}
cudaError_t cudaGetFuncBySymbol(cudaFunction_t* kernel, const void* symbol) {
  return Give(kernel, const_cast<void*>(symbol));
}
cudaError_t cudaLaunchKernel(const void* kernel, dim3, dim3, void**, size_t, cudaStream_t stream) {
  SkipLaunch(kernel, stream);
  return cudaSuccess;
}

// What nvcc's generated code calls. No header declares these.
void** __cudaRegisterFatBinary(void*) { return NewHandle<void**>(); }
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterVar() {}
void __cudaRegisterFunction(void**, const void* kernel, char*, const char* name) {
  NameKernel(kernel, name);
}
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t, void* stream) {
  return Give(&pushed_stream, stream);
}
cudaError_t __cudaPopCallConfiguration(dim3*, dim3*, size_t*, void** stream) {
  return Give(stream, pushed_stream);
}

// Without NVML, TensorFlow's list of devices is silently empty.
int nvmlInit_v2() { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2() {
  constexpr int kNotSupported = 3;
  return kNotSupported;
}
const char* nvmlErrorString(int) { return "the double lacks it"; }

// XLA insists on a handle of cuDNN 9, in a minor version no older than its own.
int cudnnCreate(void** handle) { return Give(handle, NewPointer()); }
int cudnnDestroy(void*) { return 0; }
int cudnnSetStream(void*, void*) { return 0; }
int cudnnGetProperty(libraryPropertyType part, int* value) {
  return Give(value, part == MAJOR_VERSION ? 9 : part == MINOR_VERSION ? 99 : 0);
}

}  // extern "C"
}  // namespace tf_roi::driver
