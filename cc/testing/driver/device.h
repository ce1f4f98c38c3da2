// A GPU that is only host memory and a log, behind a stand-in for NVIDIA's libraries. Under it,
// stock TensorFlow creates /GPU:0 and runs our OpKernels and XLA handler, whose kernels the
// emulator computes. TensorFlow's own kernels are logged and not computed.
//
// Every call finishes at once, so it shows no race. A wrong stream shows only in the log.
#ifndef TF_ROI_CC_TESTING_DRIVER_DEVICE_H_
#define TF_ROI_CC_TESTING_DRIVER_DEVICE_H_

#include <cstddef>
#include <string>

namespace tf_roi::driver {

constexpr char kDeviceName[] = "Driver double";
constexpr size_t kMemoryBytes = size_t{2} << 30;

// The driver and the runtime number their attributes alike.
int DeviceAttribute(int attribute);

// Device memory cannot be read outside the calls below, so a kernel that takes it for the host's
// crashes, as it would on a GPU. Null if there is no memory.
void* Allocate(size_t bytes);
void Free(void* data);
bool IsOnDevice(const void* data);

void Copy(void* to, const void* from, size_t bytes, const void* stream);
// Writes `count` copies of the first `size` bytes of `value`.
void Fill(void* to, unsigned value, size_t size, size_t count);

// For streams, events and the like, which are only ever compared.
void* NewPointer();

template <typename Handle>
Handle NewHandle() {
  return static_cast<Handle>(NewPointer());
}

// For TensorFlow's and XLA's own kernels.
void NameKernel(const void* kernel, const std::string& name);
void SkipLaunch(const void* kernel, const void* stream);
void LogWait(const void* stream);

}  // namespace tf_roi::driver

#endif  // TF_ROI_CC_TESTING_DRIVER_DEVICE_H_
