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
  float* pixels;
  const float* points;
  int64_t count;
  float bytes_of_point;  // The size of the image, over the count of all its points.
};

struct ImageLoops {
  static constexpr int kMostChannels = 4;

  void (*sample)(const ImagePoints& image, float* samples);
  void (*differentiate)(const ImagePoints& image, const float* upstream, float* points_gradient);
  // Writes the gradient of the pixels in `band`, which are whole rows.
  void (*scatter)(const ImagePoints& image, const float* upstream, Range band);

  template <Isa>
  static ImageLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_SAMPLING_CPU_IMAGE_LOOPS_H_
