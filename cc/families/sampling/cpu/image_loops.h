// Bilinear grids on float32 images of a few channels. Listing their taps would cost more than
// using them, so these loops keep a point in each lane throughout.
#ifndef TF_ROI_CC_FAMILIES_SAMPLING_CPU_IMAGE_LOOPS_H_
#define TF_ROI_CC_FAMILIES_SAMPLING_CPU_IMAGE_LOOPS_H_

#include "cc/cpu/runtime/isa.h"
#include "cc/families/sampling/geometry.h"

namespace tf_roi::cpu {

// Some points on one image, which has a row of at least two pixels.
struct ImagePoints {
  SampleRule rule;
  int width, height, channels;
  const float* pixels;
  const float* next_pixels;  // An image to bring into the cache meanwhile, or null.
  const float* points;
  int64_t count;
  Range band = {};  // For scattering: the pixels to add to, which are whole rows.
};

struct ImageLoops {
  static constexpr int kMostChannels = 4;
  static constexpr int kMostScattered = 2;  // With more channels, the listed taps are as fast.

  void (*sample)(const ImagePoints& image, float* samples);
  void (*differentiate)(const ImagePoints& image, const float* upstream, float* points_gradient);
  void (*scatter)(const ImagePoints& image, const float* upstream, float* totals);

  template <Isa>
  static ImageLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_SAMPLING_CPU_IMAGE_LOOPS_H_
