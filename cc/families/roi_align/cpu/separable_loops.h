// RoIAlign's average mode for pixels with too few channels to fill the registers. These loops take
// one axis at a time: rows are added along their whole length, and columns for several rows at
// once.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_SEPARABLE_LOOPS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_SEPARABLE_LOOPS_H_

#include "cc/families/roi_align/cpu/resample_loops.h"

namespace tf_roi::cpu {

template <typename T>
struct SeparableLoops {
  using Real = RealFor<T>;
  static constexpr int kRows = 4;
  static constexpr int kOverreach = 32;

  // A pixel is moved in whole vectors, which may reach past the end of its row.
  static constexpr TF_ROI_INLINE int64_t RowSize(int64_t pixels, int64_t channels) {
    return pixels * channels + kOverreach;
  }
  static constexpr int64_t ScratchSize(int source_width, int result_width, int64_t channels) {
    return kRows * (RowSize(source_width, channels) + RowSize(result_width, channels));
  }

  // `used` holds the source's columns that have taps.
  void (*store)(const Resampling<T>& resampling, Range used, Plane<T> result, Real* scratch,
                bool stream);
  // Here `rows` is the transpose: it has a line for each row of the source, and its taps are rows
  // of the map. `sums` holds those in `tile_rows`, and the others are skipped.
  void (*add)(const Resampling<T>& resampling, Range used, Range tile_rows, Plane<Real> sums,
              Real* scratch);

  template <Isa>
  static SeparableLoops For();
};

// The same `store`, from uint8 or bool.
struct ByteLoops {
  void (*store)(const Resampling<uint8_t>& resampling, Range used, Plane<float> result,
                float* scratch, bool stream);

  template <Isa>
  static ByteLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_SEPARABLE_LOOPS_H_
