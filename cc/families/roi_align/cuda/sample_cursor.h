// A rotated bin with many samples may have most of them off the map, so they are searched for.
// Several threads share out its lines, and each takes one sample at a time.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_SAMPLE_CURSOR_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_SAMPLE_CURSOR_H_

#include "cc/cuda/runtime/launch.h"
#include "cc/families/roi_align/rotated_grid.h"

namespace tf_roi::cuda {

template <typename Real>
class SampleCursor {
 public:
  using Grid = RotatedGrid<Real>;

  // For thread `lane` of `lanes`. A bin that does not exist has no samples.
  TF_ROI_DEVICE SampleCursor(const Grid& grid, int row, int column, bool exists, int lane,
                             int lanes)
      : grid_(grid), row_(row), column_(column), lanes_(lanes), next_line_(lane) {
    if (exists) lines_ = grid.LinesNear(row, grid.map());
    line_count_ = lines_.size();
  }

  // The others never get a sample.
  TF_ROI_DEVICE int busy_lanes() const { return Min(lanes_, line_count_); }

  // Visits the thread's next sample as `ForEachSample` would. It returns false if none is left.
  template <typename Visit>
  TF_ROI_DEVICE bool Next(Visit&& visit) {
    for (; next_sample_ == sample_count_; next_line_ += lanes_) {
      if (next_line_ >= line_count_) return false;
      line_ = grid_.LineNear(row_, column_, lines_.first + next_line_, grid_.map());
      next_sample_ = 0, sample_count_ = line_.samples.size();
    }
    grid_.VisitOnLine(row_, column_, line_, next_sample_++, visit);
    return true;
  }

 private:
  const Grid& grid_;
  const int row_, column_, lanes_;
  typename Grid::Run lines_{};
  typename Grid::Line line_{};
  int next_line_, line_count_;
  int next_sample_ = 0, sample_count_ = 0;
};

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_SAMPLE_CURSOR_H_
