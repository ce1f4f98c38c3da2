// What RoIAlign's operators hand to its kernels.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_SETTINGS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_SETTINGS_H_

#include "cc/core/regions.h"

namespace tf_roi {

// kPixels is the mean of whole pixels, in the bins of torchvision's ps_roi_pool.
enum class AlignMode { kAverage, kMax, kOnnxMax, kExact, kPixels };

struct AlignSettings {
  int sampling_ratio = 0;  // Not positive: adaptive.
  bool aligned = true;
  AlignMode mode = AlignMode::kAverage;
  double garden_offset = -1;  // For GardenRule. Negative for RoIAlign's own rules.

  TF_ROI_INLINE bool is_garden() const { return garden_offset >= 0; }
  TF_ROI_INLINE bool is_mean() const {
    return mode != AlignMode::kMax && mode != AlignMode::kOnnxMax;
  }
};

using AlignProblem = RegionsWith<AlignSettings>;

// The maps hold bytes, and all else is float32.
struct ByteAlignSettings : AlignSettings {};
using ByteAlignProblem = RegionsWith<ByteAlignSettings>;

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_SETTINGS_H_
