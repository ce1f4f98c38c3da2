// The vector loops for rotated crops of images, whose few channels fill one small vector.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_IMAGE_LOOPS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_IMAGE_LOOPS_H_

#include "cc/families/roi_align/cpu/resample_loops.h"
#include "cc/families/roi_align/rotated_grid.h"

namespace tf_roi::cpu {

constexpr int kImageChannels = 4;  // At most.
constexpr int kRunBins = 64;

// `Source` is the maps' type: T, or bytes.
template <typename T, typename Source = T>
struct RotatedImageLoops {
  // Writes up to kRunBins bins of one row. It returns a bit for each that it may have got wrong:
  // those with a sample near the map's edge, and those that are NaN, as a pixel without weight can
  // make them.
  uint64_t (*store_run)(Plane<const Source> map, int height, const SampleLattice& lattice, int row,
                        Range columns, T* result);
  // For those, and for any number of channels. Each line of `bins` has one bin's pixels.
  void (*store_taps)(Plane<const Source> map, TapMatrix<RealFor<T>> bins, T* result);
  void (*widen)(const T* values, int64_t size, float* result);

  template <Isa>
  static RotatedImageLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_IMAGE_LOOPS_H_
