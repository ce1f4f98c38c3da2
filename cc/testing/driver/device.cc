#include "cc/testing/driver/device.h"

#include <cuda.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <sstream>

namespace tf_roi::driver {
namespace {

struct Device {
  std::recursive_mutex mutex;
  std::map<char*, size_t> allocations;
  std::map<const void*, std::string> kernel_names;
  std::ostringstream log;
};

// Never destroyed, since TensorFlow calls the driver while the process starts and ends.
Device& TheDevice() {
  static Device& device = *new Device;
  return device;
}

// Makes device memory readable while it lives.
class Access {
 public:
  Access() { Protect(PROT_READ | PROT_WRITE); }
  ~Access() { Protect(PROT_NONE); }

 private:
  static void Protect(int rights) {
    for (const auto& [data, bytes] : TheDevice().allocations) mprotect(data, bytes, rights);
  }

  const std::lock_guard<std::recursive_mutex> lock_{TheDevice().mutex};
};

void Log(const char* kind, const std::string& detail, const void* stream) {
  const std::lock_guard lock(TheDevice().mutex);
  TheDevice().log << kind << '\t' << detail << '\t' << stream << '\n';
}

}  // namespace

int DeviceAttribute(int attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return 8;
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
      return 1;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
      return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
      return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
      return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
      return 2048;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
      return 4096;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
      return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
      return UINT16_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
      return 64 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
      return 48 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
      return 160 << 10;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
      return 1'000'000;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
      return 32 << 20;
    default:
      return 0;
  }
}

void* Allocate(size_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  madvise(data, bytes, MADV_HUGEPAGE);  // Fewer pages are quicker to protect.
  const std::lock_guard lock(TheDevice().mutex);
  TheDevice().allocations[static_cast<char*>(data)] = bytes;
  return data;
}

void Free(void* data) {
  const std::lock_guard lock(TheDevice().mutex);
  if (auto entry = TheDevice().allocations.extract(static_cast<char*>(data))) {
    munmap(data, entry.mapped());
  }
}

bool IsOnDevice(const void* data) {
  const std::lock_guard lock(TheDevice().mutex);
  for (const auto& [start, bytes] : TheDevice().allocations) {
    if (data >= start && data < start + bytes) return true;
  }
  return false;
}

void Copy(void* to, const void* from, size_t bytes, const void* stream) {
  if (bytes == 0) return;  // XLA copies empty results, which have no address.
  const Access access;
  if (IsOnDevice(from) && !IsOnDevice(to)) Log("to_host", std::to_string(bytes), stream);
  std::memmove(to, from, bytes);
}

void Fill(void* to, unsigned value, size_t size, size_t count) {
  const Access access;
  for (size_t i = 0; i < count; ++i) std::memcpy(static_cast<char*>(to) + i * size, &value, size);
}

void* NewPointer() {
  static std::atomic<uintptr_t> next{0x1000};
  return reinterpret_cast<void*>(next += 16);
}

void NameKernel(const void* kernel, const std::string& name) {
  const std::lock_guard lock(TheDevice().mutex);
  TheDevice().kernel_names[kernel] = name;
}

void SkipLaunch(const void* kernel, const void* stream) {
  const std::lock_guard lock(TheDevice().mutex);
  Log("skipped", TheDevice().kernel_names[kernel], stream);
}

void LogWait(const void* stream) { Log("wait", "", stream); }

// For the emulator: does our work at once, with device memory readable.
extern "C" void TfRoiDriverRun(const void* stream, void (*work)(const void*), const void* state) {
  const Access access;
  Log("ours", "", stream);
  work(state);
}

// For the tests: what has happened since the last call, as lines of a kind, a detail and a stream.
extern "C" const char* TfRoiDriverTakeLog() {
  static std::string taken;
  const std::lock_guard lock(TheDevice().mutex);
  taken = TheDevice().log.str();
  TheDevice().log.str("");
  return taken.c_str();
}

}  // namespace tf_roi::driver
