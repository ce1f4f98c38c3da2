// The vector loops of RoIAlign's average mode, which is rows * source * transpose(columns). With
// transposed matrices, that is also its gradient.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_RESAMPLE_LOOPS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_RESAMPLE_LOOPS_H_

#include "cc/core/dtype.h"
#include "cc/cpu/runtime/isa.h"
#include "cc/cpu/runtime/plane.h"
#include "cc/families/roi_align/cpu/tap_matrix.h"

namespace tf_roi::cpu {

template <typename T>
struct Resampling {
  Plane<const T> source;
  TapMatrix<RealFor<T>> rows;
  TapMatrix<RealFor<T>> columns;
};

// One box's share of a tile of the gradient, from this row and column of the tile on.
template <typename T>
struct Patch {
  Resampling<T> resampling;
  int top;
  int left;
};

// More boxes than this on one tile would push each other out of the cache.
constexpr int kMaxPatches = 64;

// They take one pixel of the result at a time. `scratch` is aligned, and has ScratchSize values.
template <typename T>
struct ResampleLoops {
  using Real = RealFor<T>;
  static constexpr int kScratchPixels = 7;

  // Padded, so that the pixels fall into different sets of the cache.
  static constexpr TF_ROI_INLINE int64_t ScratchPitch(int64_t channels) {
    return (channels / 16 + 2) * 16;
  }
  static constexpr int64_t ScratchSize(int64_t channels) {
    return kScratchPixels * ScratchPitch(channels);
  }

  void (*store)(const Resampling<T>& resampling, Plane<T> result, bool stream);
  // Sums each column's rows once, for all the bins that share it. That rounds differently.
  void (*store_by_columns)(const Resampling<T>& resampling, Plane<T> result, Real* scratch,
                           bool stream);
  void (*add)(const Patch<T>& patch, Plane<Real> sums);
  void (*add_mixed)(const Patch<T>& patch, Plane<Real> sums);  // With the same bits.
  // Writes a whole tile, with the bits that `add` would give for each patch in turn. It takes the
  // mixer if it gets `scratch`.
  void (*store_sum)(const Patch<T>* patches, int count, int height, int width, Plane<T> tile,
                    Real* scratch, bool stream);
  int block_channels;  // That the registers hold.

  template <Isa>
  static ResampleLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_RESAMPLE_LOOPS_H_
