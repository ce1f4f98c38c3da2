// A view of one image with its channels last.
#ifndef TF_ROI_CC_CPU_RUNTIME_PLANE_H_
#define TF_ROI_CC_CPU_RUNTIME_PLANE_H_

#include "cc/core/base.h"

namespace tf_roi::cpu {

template <typename T>
struct Plane {
  T* data;
  int64_t width;
  int64_t channels;

  TF_ROI_INLINE T* At(int64_t y, int64_t x) const { return data + (y * width + x) * channels; }

  // The part below and to the right of a pixel.
  TF_ROI_INLINE Plane From(int64_t y, int64_t x) const { return {At(y, x), width, channels}; }
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_RUNTIME_PLANE_H_
