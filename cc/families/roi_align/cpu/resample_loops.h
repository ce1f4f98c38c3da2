// The vector loops of RoIAlign's average mode, which is rows * source * transpose(columns). With
// transposed matrices, that is also its gradient.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_RESAMPLE_LOOPS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_RESAMPLE_LOOPS_H_

#include "cc/core/dtype.h"
#include "cc/cpu/runtime/isa.h"
#include "cc/cpu/runtime/plane.h"
#include "cc/families/roi_align/cpu/lookahead.h"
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

// These keep a block of one pixel's channels in registers.
template <typename T>
struct ResampleLoops {
  void (*store)(const Resampling<T>& resampling, Plane<T> result, bool stream);
  void (*add)(const Patch<T>& patch, Plane<RealFor<T>> sums, Lookahead next);
  // Streams out a whole tile, with the bits that `add` would give for each patch in turn.
  void (*store_sum)(const Patch<T>* patches, int count, int height, int width, Plane<T> tile);

  template <Isa>
  static ResampleLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_RESAMPLE_LOOPS_H_
