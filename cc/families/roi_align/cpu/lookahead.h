// Fetches the data of the next box while the current one is computed. Boxes are short and
// scattered, so the processor's own prefetcher has hardly started on one when it ends.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_LOOKAHEAD_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_LOOKAHEAD_H_

#include "cc/core/base.h"
#include "cc/cpu/runtime/plane.h"

namespace tf_roi::cpu {

class Lookahead {
 public:
  TF_ROI_INLINE Lookahead() {}

  template <typename T>
  Lookahead(Plane<T> plane, const Rectangle& pixels) {
    if (pixels.empty()) return;
    row_ = reinterpret_cast<const char*>(plane.At(pixels.rows.begin, pixels.columns.begin));
    row_bytes_ = pixels.columns.size() * plane.channels * sizeof(T);
    stride_ = plane.width * plane.channels * sizeof(T);
    rows_ = pixels.rows.size();
  }

  // Spreads the fetches over `steps` calls of Step. A burst would stall the loads behind it.
  TF_ROI_INLINE void Pace(int64_t steps) {
    chunks_per_step_ = Min<int64_t>(CeilDiv(rows_ * CeilDiv(row_bytes_, kChunkBytes), steps + 1),
                                    kMaxChunksPerStep);
  }

  TF_ROI_INLINE void Step() {
    for (int64_t chunk = 0; chunk < chunks_per_step_; ++chunk) {
      TF_ROI_UNROLL
      for (int line = 0; line < kChunkBytes; line += 64) __builtin_prefetch(row_ + offset_ + line);
      offset_ += kChunkBytes;
      if (offset_ < row_bytes_) continue;
      offset_ = 0;
      row_ += stride_;
      if (--rows_ == 0) chunks_per_step_ = 0;
    }
  }

 private:
  static constexpr int64_t kChunkBytes = 256;
  static constexpr int64_t kMaxChunksPerStep = 4;

  const char* row_ = nullptr;
  int64_t offset_ = 0;
  int64_t row_bytes_ = 0;
  int64_t stride_ = 0;
  int64_t rows_ = 0;
  int64_t chunks_per_step_ = 0;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_LOOKAHEAD_H_
