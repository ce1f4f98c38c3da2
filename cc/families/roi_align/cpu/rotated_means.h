// The worker for rotated boxes. The map and the crop are each taken as one long row, so
// that a bin is a list of taps, which the loops of upright boxes follow.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_MEANS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_MEANS_H_

#include <vector>

#include "cc/families/roi_align/cpu/plan.h"
#include "cc/families/roi_align/cpu/resample_loops.h"
#include "cc/families/roi_align/cpu/tap_table.h"
#include "cc/families/roi_align/rotated_grid.h"

namespace tf_roi::cpu {

template <typename T>
class RotatedMeans {
 public:
  using Real = RealFor<T>;

  RotatedMeans(const AlignCall<T, RotatedGrid<Real>>& call, Plan plan)
      : call_(call), mixes_(plan.loops == Plan::kMixer) {}

  void Crop(int64_t box, Range rows) {
    const RotatedGrid<Real> grid = call_.GridOf(box);
    const Plane<const T> map = call_.MapOf(box);
    const Rectangle window = grid.Pixels(grid.all_bins());
    const int width = static_cast<int>(map.width);
    ForEachBatch(grid, {rows, grid.all_bins().columns}, window, width, [&](int first_row) {
      const Plane<T> crop = call_.CropOf(box, first_row);
      loops_.store({map.From(window.rows.begin, window.columns.begin), kOneRow, by_bin_.matrix()},
                   crop, StreamsCrops(problem_, crop.data));
    });
  }

  void Gradient(GradientTile<T>& tile) {
    const auto add = mixes_ ? loops_.add_mixed : loops_.add;
    tile.Accumulate([&](Plane<Real> sums) {
      for (const int64_t box : tile.boxes()) {
        const RotatedGrid<Real> grid = call_.GridOf(box);
        const Rectangle window = tile.PixelsOf(box);
        const int width = static_cast<int>(sums.width);
        const Range used{0, (window.rows.size() - 1) * width + window.columns.size()};
        ForEachBatch(grid, grid.BinsNear(window), window, width, [&](int first_row) {
          const Resampling<T> resampling{call_.GradientOf(box).From(first_row, 0), kOneRow,
                                         by_pixel_.Transpose(by_bin_.matrix(), 0, used)};
          add({resampling, window.rows.begin - tile.pixels().rows.begin,
               window.columns.begin - tile.pixels().columns.begin},
              sums);
        });
      }
    });
  }

 private:
  static constexpr int64_t kStarts[] = {0, 1};
  static constexpr Tap<Real> kWhole{0, 1};
  static constexpr TapMatrix<Real> kOneRow{kStarts, &kWhole, 1};
  // More than a tile has pixels. So there no two share a slot, and the sums do not depend on tiles.
  static constexpr int kMostSlots = 1 << 17;

  // Fills the table with whole rows of bins, in which those outside `bins` are empty, and calls
  // `use(first row)`. Pixels count from the window's first, in rows of `width`.
  template <typename Use>
  void ForEachBatch(const RotatedGrid<Real>& grid, const Rectangle& bins, const Rectangle& window,
                    int width, Use&& use) {
    constexpr int kEnoughTaps = 1 << 14;
    const size_t slots =
        Min<int64_t>(int64_t{window.rows.size()} * window.columns.size(), kMostSlots);
    if (slots_.size() < slots) slots_.resize(slots);
    for (int row = bins.rows.begin; row < bins.rows.end;) {
      const int first_row = row;
      by_bin_.Clear();
      for (; row < bins.rows.end && by_bin_.size() + by_bin_.matrix().lines < kEnoughTaps; ++row) {
        for (int column = 0; column < problem_.crop_width; ++column) {
          by_bin_.EndLine(bins.columns.Contains(column) ? AddBin(grid, row, column, window, width)
                                                        : by_bin_.size());
        }
      }
      use(first_row);
    }
  }

  // Samples that share a pixel share a tap. A slot says where that tap may be, and is never
  // cleared.
  int64_t AddBin(const RotatedGrid<Real>& grid, int row, int column, const Rectangle window,
                 int width) {
    const int64_t first = by_bin_.size();
    int64_t size = first, room = 0;
    Tap<Real>* taps = nullptr;
    int* const slots = slots_.data();
    grid.ForEachTap(row, column, window, [&](int y, int x, Real weight) TF_ROI_INLINE_LAMBDA {
      if (size >= room) taps = by_bin_.WithRoom(room = size + 64);
      y -= window.rows.begin, x -= window.columns.begin;
      const int pixel = y * width + x;
      int& slot = slots[(y * window.columns.size() + x) & (kMostSlots - 1)];
      taps[size] = {pixel, 0};
      // Selections and not branches, which no predictor could learn.
      int64_t at = size ^ ((slot ^ size) & -int64_t{static_cast<uint64_t>(slot - first) <
                                                    static_cast<uint64_t>(size - first)});
      at = size ^ ((at ^ size) & -int64_t{taps[at].index == pixel});
      taps[at].weight += weight;
      slot = static_cast<int>(at);
      size += at == size;
    });
    return size;
  }

  const AlignCall<T, RotatedGrid<Real>>& call_;
  const bool mixes_;
  const RegionProblem& problem_ = call_.problem;
  const ResampleLoops<T> loops_ = ActiveLoops<ResampleLoops<T>>();
  TapTable<Real> by_bin_, by_pixel_;
  std::vector<int> slots_;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_MEANS_H_
