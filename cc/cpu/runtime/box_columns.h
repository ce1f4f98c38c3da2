// Boxes with each of their numbers in an array of its own, so that a vector holds many boxes.
#ifndef TF_ROI_CC_CPU_RUNTIME_BOX_COLUMNS_H_
#define TF_ROI_CC_CPU_RUNTIME_BOX_COLUMNS_H_

#include "cc/core/figures.h"

namespace tf_roi::cpu {

// `kCount` is a multiple of 16. Places without a box hold zeros, which overlap nothing.
template <typename Real, int kCount>
struct alignas(64) BoxColumns {
  Real x1[kCount], y1[kCount], x2[kCount], y2[kCount], area[kCount];

  TF_ROI_INLINE Box<Real> operator[](int i) const { return {x1[i], y1[i], x2[i], y2[i], area[i]}; }

  TF_ROI_INLINE void Set(int i, const Box<Real>& box) {
    x1[i] = box.x1, y1[i] = box.y1, x2[i] = box.x2, y2[i] = box.y2, area[i] = box.area;
  }
};

// Likewise.
template <typename Real, int kCount>
struct alignas(64) DepthColumns {
  Real z1[kCount], z2[kCount];

  TF_ROI_INLINE Depth<Real> operator[](int i) const { return {z1[i], z2[i]}; }
  TF_ROI_INLINE void Set(int i, Depth<Real> depth) { z1[i] = depth.z1, z2[i] = depth.z2; }
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_RUNTIME_BOX_COLUMNS_H_
