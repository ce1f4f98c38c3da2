// The taps of a box's bins for its own gradient, worked out once for each row and column of bins.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MOVING_TABLES_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MOVING_TABLES_H_

#include <vector>

#include "cc/families/roi_align/box_slopes.h"

namespace tf_roi::cpu {

template <typename Real>
class MovingTable {
 public:
  struct Bin {
    const MovingTap<Real>*begin, *end;

    template <typename Visit>
    void ForEachTap(Visit&& visit) const {
      for (const MovingTap<Real>* tap = begin; tap < end; ++tap) visit(*tap);
    }
  };

  void Fill(const AlignAxis<Real>& axis, int bins) {
    taps_.clear();
    starts_.assign(1, 0);
    for (int bin = 0; bin < bins; ++bin) {
      axis.Moving(bin, bins).ForEachTap([&](const MovingTap<Real>& tap) { taps_.push_back(tap); });
      starts_.push_back(taps_.size());
    }
  }

  Bin operator[](int bin) const {
    return {taps_.data() + starts_[bin], taps_.data() + starts_[bin + 1]};
  }

 private:
  std::vector<MovingTap<Real>> taps_;
  std::vector<size_t> starts_;
};

// `Fill` comes first for each box. `AddBin` then adds the slopes of one bin's mean.
template <typename Real>
class MovingTables {
 public:
  void Fill(const AlignGrid<Real>& grid, const RegionProblem& problem) {
    y_.Fill(grid.y, problem.crop_height);
    x_.Fill(grid.x, problem.crop_width);
  }

  void Fill(const VolumeGrid<Real>& grid, const RegionProblem& problem) {
    z_.Fill(grid.y.slices, problem.crop_depth);
    y_.Fill(grid.y.rows, grid.y.row_bins);
    x_.Fill(grid.x, problem.crop_width);
  }

  // Its bins are no products of two axes.
  void Fill(const RotatedGrid<Real>&, const RegionProblem&) {}

  template <typename Grid, typename Read>
  void AddBin(const Grid& grid, int row, int column, Read&& read, BoxSlopes<Real>* slopes) const {
    if constexpr (std::is_same_v<Grid, RotatedGrid<Real>>) {
      slopes->AddBinOf(grid, row, column, read);
    } else if constexpr (std::is_same_v<Grid, VolumeGrid<Real>>) {
      using Stack = MovingStack<typename MovingTable<Real>::Bin>;
      const int row_bins = grid.y.row_bins;
      slopes->AddBin(Stack{z_[row / row_bins], y_[row % row_bins], grid.y.height},
                     Stack{{}, x_[column], 0}, read);
    } else {
      slopes->AddBin(y_[row], x_[column], read);
    }
  }

 private:
  MovingTable<Real> z_, y_, x_;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MOVING_TABLES_H_
