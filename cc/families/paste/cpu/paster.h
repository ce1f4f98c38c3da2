// Stretches one mask at a time over its box, a row of the image at a time.
#ifndef TF_ROI_CC_FAMILIES_PASTE_CPU_PASTER_H_
#define TF_ROI_CC_FAMILIES_PASTE_CPU_PASTER_H_

#include <algorithm>
#include <vector>

#include "cc/families/paste/cpu/paste_loops.h"

namespace tf_roi::cpu {

template <typename Real>
Status CheckBoxes(const PasteProblem& problem) {
  const PaddedBoxes& boxes = problem.boxes;
  TF_ROI_RETURN_IF_ERROR(boxes.CheckCounts("boxes_per_image"));
  const int64_t count = problem.count();
  for (int64_t mask = 0; mask < count; ++mask) {
    if (problem.Place<Real>(mask).kind != Placement<Real>::kBad) continue;
    return NotFinite(boxes.Row<Real>(0, mask), 4, "the box of mask ", mask);
  }
  return {};
}

// One thread's work. It holds the two rows of the mask that a row of the image lies between, each
// stretched to the image's columns.
template <typename Real>
class Paster {
 public:
  explicit Paster(const PasteProblem& problem) : problem_(problem) {}

  // Returns the pixels that the mask may set.
  Rectangle Start(int64_t mask) {
    mask_ = mask;
    placement_ = problem_.Place<Real>(mask);
    footprint_ = problem_.Footprint(placement_);
    columns_.resize(footprint_.columns.size());
    for (int i = 0; i < footprint_.columns.size(); ++i) {
      columns_[i] = placement_.x[footprint_.columns.begin + i];
    }
    for (std::vector<Real>& row : rows_) row.resize(columns_.size());
    low_ = kNowhere;
    return footprint_;
  }

  // One row of those pixels. Going down is fastest.
  void WriteRow(int y, void* pixels) {
    const Between<Real> between = placement_.y[y];
    MoveTo(between.low, [&](int row, std::vector<Real>& values) {
      for (size_t i = 0; i < values.size(); ++i)
        values[i] = problem_.ReadRow(mask_, row, columns_[i]);
    });
    loops_.blend(problem_, between, rows_[0].data(), rows_[1].data(), footprint_.columns.size(),
                 pixels);
  }

  void Paste(int64_t mask, Range rows, bool stream) {
    Start(mask);
    const int64_t size = problem_.has_threshold ? sizeof(bool) : sizeof(Real);
    const auto at = [&](int64_t y, int64_t x) {
      return static_cast<char*>(problem_.planes) +
             (mask * problem_.pixels() + y * problem_.image_width + x) * size;
    };
    const Range inside = rows.Intersect(footprint_.rows), across = footprint_.columns;
    char* done = at(rows.begin, 0);
    for (int y = inside.begin; y < inside.end; ++y) {
      loops_.clear(done, at(y, across.begin) - done, stream);
      WriteRow(y, at(y, across.begin));
      done = at(y, across.end);
    }
    loops_.clear(done, at(rows.end, 0) - done, stream);
  }

  void Differentiate(int64_t mask) {
    Start(mask);
    Real* sums = static_cast<Real*>(problem_.masks) + mask * problem_.cells();
    const Real* plane = static_cast<const Real*>(problem_.planes) + mask * problem_.pixels();
    std::fill_n(sums, problem_.cells(), 0);
    const auto move_to = [&](int low) {
      const int old = low_;
      for (int i = 0; i < 2 && low != old && i < (low == old + 1 ? 1 : 2); ++i)
        Fold(old + i, rows_[i], sums);
      MoveTo(low,
             [](int, std::vector<Real>& values) { std::fill(values.begin(), values.end(), 0); });
    };
    for (int y = footprint_.rows.begin; y < footprint_.rows.end; ++y) {
      const Between<Real> between = placement_.y[y];
      move_to(between.low);
      loops_.spread(between, plane + int64_t{y} * problem_.image_width + footprint_.columns.begin,
                    footprint_.columns.size(), rows_[0].data(), rows_[1].data());
    }
    move_to(kNowhere);
  }

 private:
  static constexpr int kNowhere = -9;

  // Calls `fill(row, values)` for each row that it does not hold yet.
  template <typename Fill>
  void MoveTo(int low, Fill&& fill) {
    if (low == low_) return;
    low == low_ + 1 ? rows_[0].swap(rows_[1]) : fill(low, rows_[0]);
    fill(low + 1, rows_[1]);
    low_ = low;
  }

  // Adds a stretched row to the mask's gradient.
  void Fold(int row, const std::vector<Real>& values, Real* sums) const {
    if (row < 0 || row >= problem_.mask_height) return;
    for (size_t i = 0; i < values.size(); ++i) {
      for (const int cell : {columns_[i].low, columns_[i].low + 1}) {
        if (cell < 0 || cell >= problem_.mask_width) continue;
        sums[int64_t{row} * problem_.mask_width + cell] += columns_[i].WeightOf(cell) * values[i];
      }
    }
  }

  const PasteProblem& problem_;
  const PasteLoops<Real> loops_ = ActiveLoops<PasteLoops<Real>>();
  int64_t mask_ = 0;
  Placement<Real> placement_{};
  Rectangle footprint_{};
  std::vector<Between<Real>> columns_;
  std::vector<Real> rows_[2];
  int low_ = kNowhere;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_PASTE_CPU_PASTER_H_
