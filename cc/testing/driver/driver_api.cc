// What TensorFlow and XLA ask of libcuda.
#include <cuda.h>
#include <elf.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "cc/testing/driver/device.h"

namespace tf_roi::driver {
namespace {

const auto kContext = reinterpret_cast<CUcontext>(0x10);
thread_local CUcontext current_context;

void* AsPointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

template <typename T, typename Value>
CUresult Give(T* result, Value value) {
  *result = static_cast<T>(value);
  return CUDA_SUCCESS;
}

template <typename Handle>
CUresult Create(Handle* handle) {
  return Give(handle, NewHandle<Handle>());
}

CUresult Write(char* text, int size, const char* value) {
  std::snprintf(text, size, "%s", value);
  return CUDA_SUCCESS;
}

CUresult Copied(void* to, const void* from, size_t bytes, CUstream stream = nullptr) {
  Copy(to, from, bytes, stream);
  return CUDA_SUCCESS;
}

template <typename T>
CUresult Filled(CUdeviceptr to, T value, size_t count) {
  Fill(AsPointer(to), value, sizeof(T), count);
  return CUDA_SUCCESS;
}

CUresult Waited(CUstream stream) {
  LogWait(stream);
  return CUDA_SUCCESS;
}

// Returns a symbol of a cubin, and sets `contents` to its first value, or null if it has none.
const Elf64_Sym* FindSymbol(const char* cubin, const char* name, const char** contents) {
  if (std::memcmp(cubin, ELFMAG, SELFMAG) != 0) return nullptr;
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(cubin);
  const auto* sections = reinterpret_cast<const Elf64_Shdr*>(cubin + header.e_shoff);
  for (const Elf64_Shdr* table = sections; table < sections + header.e_shnum; ++table) {
    if (table->sh_type != SHT_SYMTAB) continue;
    const auto* symbols = reinterpret_cast<const Elf64_Sym*>(cubin + table->sh_offset);
    const char* names = cubin + sections[table->sh_link].sh_offset;
    for (size_t i = 0; i < table->sh_size / sizeof(Elf64_Sym); ++i) {
      if (std::strcmp(names + symbols[i].st_name, name) != 0) continue;
      const Elf64_Shdr& home = sections[symbols[i].st_shndx];
      *contents =
          home.sh_type == SHT_PROGBITS ? cubin + home.sh_offset + symbols[i].st_value : nullptr;
      return &symbols[i];
    }
  }
  return nullptr;
}

}  // namespace

extern "C" {

// The device.
CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return Give(version, 13000); }
CUresult cuDeviceGetCount(int* count) { return Give(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return Give(device, ordinal); }
CUresult cuDeviceGetName(char* name, int size, CUdevice) { return Write(name, size, kDeviceName); }
CUresult cuDeviceGetPCIBusId(char* id, int size, CUdevice) {
  return Write(id, size, "0000:ff:1f.0");
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  return Give(value, DeviceAttribute(attribute));
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return Give(bytes, kMemoryBytes); }
CUresult cuDeviceCanAccessPeer(int* can, CUdevice, CUdevice) { return Give(can, 0); }
CUresult cuGetErrorName(CUresult, const char** name) { return Give(name, "DRIVER_DOUBLE"); }
CUresult cuGetErrorString(CUresult, const char** text) { return Give(text, "the double lacks it"); }

// Its one context.
CUresult cuDevicePrimaryCtxGetState(CUdevice, unsigned* flags, int* active) {
  return Give(active, *flags = 0);
}
CUresult cuDevicePrimaryCtxSetFlags(CUdevice, unsigned) { return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return Give(context, kContext); }
CUresult cuCtxGetCurrent(CUcontext* context) { return Give(context, current_context); }
CUresult cuCtxSetCurrent(CUcontext context) { return Give(&current_context, context); }
CUresult cuCtxGetDevice(CUdevice* device) { return Give(device, 0); }
CUresult cuCtxGetStreamPriorityRange(int* least, int* most) { return Give(most, *least = 0); }
CUresult cuCtxSynchronize() { return Waited(nullptr); }

// Streams and events.
CUresult cuStreamCreate(CUstream* stream, unsigned) { return Create(stream); }
CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned, int) { return Create(stream); }
CUresult cuStreamDestroy(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamQuery(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream stream) { return Waited(stream); }
CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned) { return CUDA_SUCCESS; }
CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* status) {
  return Give(status, CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuLaunchHostFunc(CUstream, CUhostFn function, void* state) {
  function(state);
  return CUDA_SUCCESS;
}
CUresult cuEventCreate(CUevent* event, unsigned) { return Create(event); }
CUresult cuEventDestroy(CUevent) { return CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent, CUstream) { return CUDA_SUCCESS; }
CUresult cuEventQuery(CUevent) { return CUDA_SUCCESS; }
CUresult cuEventSynchronize(CUevent) { return Waited(nullptr); }
CUresult cuEventElapsedTime(float* milliseconds, CUevent, CUevent) { return Give(milliseconds, 1); }

// Memory.
CUresult cuMemGetInfo(size_t* free, size_t* total) { return Give(free, *total = kMemoryBytes); }
CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  *address = reinterpret_cast<CUdeviceptr>(Allocate(bytes));
  return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}
CUresult cuMemFree(CUdeviceptr address) {
  Free(AsPointer(address));
  return CUDA_SUCCESS;
}
CUresult cuMemHostAlloc(void** data, size_t bytes, unsigned) {
  return posix_memalign(data, 4096, bytes) == 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}
CUresult cuMemFreeHost(void* data) {
  std::free(data);
  return CUDA_SUCCESS;
}
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  if (attribute == CU_POINTER_ATTRIBUTE_CONTEXT)
    return Give(static_cast<CUcontext*>(value), kContext);
  const int place = IsOnDevice(AsPointer(address)) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
  return Give(static_cast<int*>(value), attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? place : 0);
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return Copied(AsPointer(to), from, bytes);
}
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return Copied(to, AsPointer(from), bytes);
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return Copied(AsPointer(to), from, bytes, stream);
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return Copied(to, AsPointer(from), bytes, stream);
}
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return Copied(AsPointer(to), AsPointer(from), bytes, stream);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return cuMemcpyAsync(to, from, bytes, stream);
}
CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
  return Filled(to, value, count);
}
CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) {
  return Filled(to, value, count);
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream) {
  return Filled(to, value, count);
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream) {
  return Filled(to, value, count);
}

// TensorFlow 2.22 reserves addresses and maps memory there. Here the reservation is the memory.
CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp*,
                                       CUmemAllocationGranularity_flags) {
  return Give(bytes, 4096);
}
CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t, CUdeviceptr,
                             unsigned long long) {
  return cuMemAlloc(address, bytes);
}
CUresult cuMemAddressFree(CUdeviceptr address, size_t) { return cuMemFree(address); }
CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t, const CUmemAllocationProp*,
                     unsigned long long) {
  return Give(handle, 1);
}
CUresult cuMemRelease(CUmemGenericAllocationHandle) { return CUDA_SUCCESS; }
CUresult cuMemMap(CUdeviceptr, size_t, size_t, CUmemGenericAllocationHandle, unsigned long long) {
  return CUDA_SUCCESS;
}
CUresult cuMemUnmap(CUdeviceptr, size_t) { return CUDA_SUCCESS; }
CUresult cuMemSetAccess(CUdeviceptr, size_t, const CUmemAccessDesc*, size_t) {
  return CUDA_SUCCESS;
}

// The modules of TensorFlow's generated kernels, and of XLA's. A module is its image, which XLA
// keeps alive, since the constants of a compiled program are read from there.
CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return Give(module, const_cast<void*>(image));
}
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return cuModuleLoadFatBinary(module, image);
}
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
  return cuModuleLoadFatBinary(module, image);
}
CUresult cuModuleUnload(CUmodule) { return CUDA_SUCCESS; }
CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  const char* contents;
  const Elf64_Sym* symbol = FindSymbol(reinterpret_cast<const char*>(module), name, &contents);
  if (!symbol) return CUDA_ERROR_NOT_FOUND;
  if (bytes) *bytes = symbol->st_size;
  const CUresult allocated = cuMemAlloc(address, symbol->st_size + 1);
  if (allocated != CUDA_SUCCESS || !contents) return allocated;
  return cuMemcpyHtoD(*address, contents, symbol->st_size);
}
CUresult cuModuleGetFunction(CUfunction* kernel, CUmodule, const char* name) {
  NameKernel(*kernel = NewHandle<CUfunction>(), name);
  return CUDA_SUCCESS;
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute, CUfunction) { return Give(value, 0); }
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) { return CUDA_SUCCESS; }
CUresult cuFuncSetCacheConfig(CUfunction, CUfunc_cache) { return CUDA_SUCCESS; }
CUresult cuLaunchKernel(CUfunction kernel, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, unsigned, CUstream stream, void**, void**) {
  SkipLaunch(kernel, stream);
  return CUDA_SUCCESS;
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction kernel, void**, void**) {
  SkipLaunch(kernel, config->hStream);
  return CUDA_SUCCESS;
}

}  // extern "C"
}  // namespace tf_roi::driver
