// Views of one image.
#ifndef TF_ROI_CC_CPU_RUNTIME_PLANE_H_
#define TF_ROI_CC_CPU_RUNTIME_PLANE_H_

#include "cc/core/regions.h"

namespace tf_roi::cpu {

// With its channels last.
template <typename T>
struct Plane {
  T* data;
  int64_t width;
  int64_t channels;

  TF_ROI_INLINE T* At(int64_t y, int64_t x) const { return data + (y * width + x) * channels; }

  // The part below and to the right of a pixel.
  TF_ROI_INLINE Plane From(int64_t y, int64_t x) const { return {At(y, x), width, channels}; }
};

// One image or one crop, in any layout.
template <typename T>
struct Strided {
  T* data;
  Steps steps;
  int64_t channels;

  static Strided Map(const RegionProblem& problem, int level, int64_t image) {
    const Level& maps = problem.levels[level];
    return {static_cast<T*>(maps.data) + image * maps.steps.item, maps.steps, problem.channels};
  }
  static Strided Crop(const RegionProblem& problem, int64_t box) {
    const Steps& steps = problem.crop_steps;
    return {static_cast<T*>(problem.crops) + box * steps.item, steps, problem.channels};
  }

  TF_ROI_INLINE T* At(int y, int x) const { return data + steps.To(y, x); }

  // The channels from `first` on that lie side by side: all of them, or with channels first, one.
  Plane<T> PlaneFrom(int64_t first) const {
    return {data + first * steps.channel, steps.width, steps.pixel};
  }
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_RUNTIME_PLANE_H_
