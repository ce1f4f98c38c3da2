// The list of kernels, stated once for all devices.
#ifndef TF_ROI_CC_KERNELS_REGISTER_KERNELS_H_
#define TF_ROI_CC_KERNELS_REGISTER_KERNELS_H_

#include "cc/kernels/region_kernel.h"

// `where` is a call on the kernel builder, such as Device("CPU"). No kernel constrains a type, since
// the backends take every type that the ops allow.
#define TF_ROI_REGISTER_KERNELS(where, Device)                                           \
  REGISTER_KERNEL_BUILDER(Name("TfRoi>RoiAlign").where,                                  \
                          RegionKernel<Device, AlignSettings, Pass::kForward>);          \
  REGISTER_KERNEL_BUILDER(Name("TfRoi>RoiAlignWinners").where,                           \
                          RegionKernel<Device, AlignSettings, Pass::kWinners>);          \
  REGISTER_KERNEL_BUILDER(Name("TfRoi>RoiAlignGrad").where.HostMemory("feature_shapes"), \
                          RegionKernel<Device, AlignSettings, Pass::kBackward>)

#endif  // TF_ROI_CC_KERNELS_REGISTER_KERNELS_H_
