// From the number of a thread to its place in the maps or the values.
#ifndef TF_ROI_CC_FAMILIES_MAX_POOL_CUDA_PLACE_H_
#define TF_ROI_CC_FAMILIES_MAX_POOL_CUDA_PLACE_H_

#include "cc/cuda/runtime/launch.h"

namespace tf_roi::cuda {

// Where an offset lies in a channels-last tensor.
struct Place {
  int64_t image;
  int y;
  int x;
  int64_t channel;

  TF_ROI_DEVICE Place(int64_t offset, int height, int width, int64_t channels) {
    const int64_t pixel = offset / channels;
    channel = offset - pixel * channels;
    image = pixel / (height * width);
    const unsigned inside = static_cast<unsigned>(pixel - image * (height * width));
    y = inside / width;
    x = inside - y * width;
  }
};

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_MAX_POOL_CUDA_PLACE_H_
