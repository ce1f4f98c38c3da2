// The vector loops for rotated crops of images, whose few channels fill one small vector.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_IMAGE_LOOPS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_IMAGE_LOOPS_H_

#include "cc/families/roi_align/cpu/resample_loops.h"
#include "cc/families/roi_align/rotated_grid.h"

namespace tf_roi::cpu {

constexpr int kImageChannels = 4;  // At most.
constexpr int kRunBins = 64;

// Up to kRunBins bins of one row. A set of them has a bit for each.
struct BinRun {
  int row;
  Range columns;

  TF_ROI_INLINE uint64_t BitsOf(Range some) const {
    const Range own = columns.Intersect(some);
    return own.empty() ? 0 : ~uint64_t{0} >> (kRunBins - own.size()) << (own.begin - columns.begin);
  }
  TF_ROI_INLINE uint64_t all() const { return BitsOf(columns); }
};

// The part of a map's gradient that one box adds to.
struct GradientWindow {
  Rectangle map;
  Rectangle pixels;
  Plane<float> sums;  // From the first of those on.
};

// `Source` is the maps' type: T, or bytes.
template <typename T, typename Source = T>
struct RotatedImageLoops {
  // Returns the bins that it may have got wrong: those with a sample near the map's edge, and those
  // that are NaN, as a pixel without weight can make them.
  uint64_t (*store_run)(Plane<const Source> map, const Rectangle& pixels,
                        const SampleLattice& lattice, const BinRun& run, T* result);
  // For those, and for any number of channels. Each line of `bins` has one bin's pixels.
  void (*store_taps)(Plane<const Source> map, TapMatrix<RealFor<T>> bins, T* result);
  // Spreads the gradient of one sample of each of `bins`. It returns those that it has left out:
  // their sample is near the map's edge, or their gradient is not finite.
  uint64_t (*scatter_run)(const float* gradient, const SampleLattice& lattice, const BinRun& run,
                          uint64_t bins, int sample, const GradientWindow& window);
  void (*widen)(const T* values, int64_t size, float* result);

  template <Isa>
  static RotatedImageLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_IMAGE_LOOPS_H_
