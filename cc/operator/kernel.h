// How an operator finds the code for a device. A family's kernels register themselves by the type
// of their problem, so a build has exactly the devices whose files it links.
#ifndef TF_ROI_CC_OPERATOR_KERNEL_H_
#define TF_ROI_CC_OPERATOR_KERNEL_H_

#include <new>
#include <variant>

#include "cc/core/pass.h"
#include "cc/core/status.h"

namespace tf_roi {

namespace cpu {
struct ThreadPool;
}
namespace cuda {
struct Context;
}

// Where a call runs. On a CPU, bad data is an error. On a GPU, every tensor of a problem is in
// device memory, and a kernel cannot raise without making the host wait, so bad data gives NaN or
// is skipped.
using Backend = std::variant<const cpu::ThreadPool*, const cuda::Context*>;

template <typename Problem, typename Device>
inline Status (*registered_kernel)(Pass, const Problem&, const Device&) = nullptr;

// For a file's last line: `const bool registered = RegisterKernel(Run);`
template <typename Problem, typename Device>
bool RegisterKernel(Status (*kernel)(Pass, const Problem&, const Device&)) {
  registered_kernel<Problem, Device> = kernel;
  return true;
}

template <typename Problem, typename Device>
Status RunKernel(Pass pass, const Problem& problem, const Device* device) {
  const auto kernel = registered_kernel<Problem, Device>;
  if (!kernel) return Error(Status::kInternal, "this build has no kernel for this op and device");
  try {
    return kernel(pass, problem, *device);
  } catch (const std::bad_alloc&) {
    return Error(Status::kOutOfMemory, "could not allocate scratch memory");
  }
}

template <typename Problem>
Status RunKernel(Pass pass, const Problem& problem, Backend backend) {
  return std::visit([&](const auto* device) { return RunKernel(pass, problem, device); }, backend);
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATOR_KERNEL_H_
