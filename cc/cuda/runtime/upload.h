// Puts a short array of the host's into the workspace. It travels as a kernel's parameter, because
// a copy from pageable memory may wait for the stream.
#ifndef TF_ROI_CC_CUDA_RUNTIME_UPLOAD_H_
#define TF_ROI_CC_CUDA_RUNTIME_UPLOAD_H_

#include <algorithm>

#include "cc/cuda/runtime/launch.h"

namespace tf_roi::cuda {

template <typename Item>
struct UploadBatch {
  Item items[kWarp];
};

template <typename Item>
__global__ void UploadKernel(const __grid_constant__ UploadBatch<Item> batch, Item* to) {
  to[threadIdx.x] = batch.items[threadIdx.x];
}

template <typename Item>
Status Upload(const Context& context, const Item* items, int count, const Item** on_device) {
  Item* uploaded;
  TF_ROI_RETURN_IF_ERROR(Allocate(context, count, &uploaded));
  for (int first = 0; first < count; first += kWarp) {
    const int size = Min(kWarp, count - first);
    UploadBatch<Item> batch{};
    std::copy_n(items + first, size, batch.items);
    TF_ROI_RETURN_IF_ERROR(Launch(context, UploadKernel<Item>, 1, size, batch, uploaded + first));
  }
  *on_device = uploaded;
  return {};
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_RUNTIME_UPLOAD_H_
