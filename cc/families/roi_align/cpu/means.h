// RoIAlign's means on one thread: makes each box's tables, and picks the loop that suits it.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MEANS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MEANS_H_

#include <algorithm>
#include <vector>

#include "cc/cpu/regions/crop_tasks.h"
#include "cc/cpu/regions/gradient_tiles.h"
#include "cc/families/roi_align/cpu/axis_tables.h"
#include "cc/families/roi_align/cpu/resample_loops.h"
#include "cc/families/roi_align/cpu/separable_loops.h"

namespace tf_roi::cpu {

// The separable loops round differently. A box's result must not depend on the threads or on the
// other boxes, so neither may the choice of them, nor on the width of a channels-first slab.
template <typename T>
class AlignMeans {
 public:
  using Real = RealFor<T>;

  // `problem` may be one slab of `all_channels`.
  AlignMeans(const RegionProblem& problem, int64_t all_channels, bool mosaic)
      : problem_(problem),
        mosaic_(mosaic),
        usual_channels_(problem.channels_first ? Min<int64_t>(all_channels, 16) : all_channels) {}

  // Writes some rows of a crop, from the first of them on.
  template <typename Grid>
  void Crop(Plane<const T> map, const Grid& grid, Range rows, Plane<T> crop) {
    const Range columns = problem_.all_bins().columns, used = grid.x.Pixels(columns);
    const Resampling<T> resampling{map, tables_[0].y.PixelsOfBins(grid.y, rows),
                                   tables_[0].x.PixelsOfBins(grid.x, columns)};
    // Adding whole rows is wasted on samples that lie far apart.
    constexpr int64_t kValuesPerTap = 64;
    const int narrow = problem_.crop_depth > 1 ? kNarrowVolume : kNarrowCrop;
    if (usual_channels_ <= narrow && !mosaic_ &&
        used.size() * usual_channels_ <= kValuesPerTap * resampling.columns.size()) {
      separable_.store(resampling, used, crop, RowScratch(used.size(), columns.size()),
                       IsLargerThanCache(CropBytes<T>(problem_)));
    } else {
      const auto store =
          usual_channels_ > loops_.most_for_store ? loops_.store_by_columns : loops_.store;
      store(resampling, crop, scratch_.get(), StreamsCrops(problem_, crop.data));
    }
  }

  template <typename GridOf>
  void Gradient(GradientTile<T>& tile, GridOf&& grid_of) {
    const std::vector<int64_t>& boxes = tile.boxes();
    if (usual_channels_ <= kNarrowGradient && !mosaic_) {
      tile.Accumulate([&](Plane<Real> sums) {
        for (const int64_t box : boxes) AddSeparably(tile, box, grid_of(box), sums);
      });
    } else if (tile.stream_pixels() && boxes.size() <= kMaxPatches) {
      // Pixel by pixel, so that the sums are computed while the stores are under way.
      if (tables_.size() < boxes.size()) tables_.resize(boxes.size());
      Patch<T> patches[kMaxPatches];
      for (size_t i = 0; i < boxes.size(); ++i) {
        patches[i] = Plan(tile, boxes[i], grid_of(boxes[i]), tables_[i]).patch;
      }
      const auto& [rows, columns] = tile.pixels();
      loops_.store_sum(patches, boxes.size(), rows.size(), columns.size(), tile.result(),
                       scratch_.get());
    } else {
      tile.Accumulate([&](Plane<Real> sums) { AddInTurn(tile, grid_of, sums); });
    }
  }

 private:
  struct Job {
    Patch<T> patch;
    Rectangle bins;
  };

  // The most channels for which the separable loops are the faster ones.
  static constexpr int kNarrowCrop = 31;
  static constexpr int kNarrowVolume = 64;
  static constexpr int kNarrowGradient = 64;

  Real* RowScratch(int source_width, int result_width) {
    const size_t size = separable_.ScratchSize(source_width, result_width, problem_.channels);
    if (rows_.size() < size) rows_.resize(size);
    return rows_.data();
  }

  Plane<const T> CropOf(int64_t box) const {
    return CropPlane<const T>(problem_, problem_.crops, box);
  }

  template <typename Grid>
  Job Plan(const GradientTile<T>& tile, int64_t box, const Grid& grid,
           GridTables<Real>& tables) const {
    const Rectangle pixels = tile.PixelsOf(box), bins = BinsNear(grid, problem_, pixels);
    return {{{CropOf(box), tables.y.BinsOfPixels(grid.y, bins.rows, pixels.rows),
              tables.x.BinsOfPixels(grid.x, bins.columns, pixels.columns)},
             pixels.rows.begin - tile.pixels().rows.begin,
             pixels.columns.begin - tile.pixels().columns.begin},
            bins};
  }

  // Each box is planned one turn early, since that says which of its bins to fetch.
  template <typename GridOf>
  void AddInTurn(const GradientTile<T>& tile, GridOf&& grid_of, Plane<Real> sums) {
    const std::vector<int64_t>& boxes = tile.boxes();
    const auto plan = [&](size_t turn) {
      if (turn == boxes.size()) return Job{};
      return Plan(tile, boxes[turn], grid_of(boxes[turn]), tables_[turn % 2]);
    };
    Job job = plan(0);
    for (size_t turn = 0; turn < boxes.size(); ++turn) {
      const Job next = plan(turn + 1);
      loops_.add(job.patch, sums, {next.patch.resampling.source, next.bins});
      job = next;
    }
  }

  template <typename Grid>
  void AddSeparably(const GradientTile<T>& tile, int64_t box, const Grid& grid, Plane<Real> sums) {
    const Rectangle pixels = tile.PixelsOf(box), bins = BinsNear(grid, problem_, pixels);
    const Resampling<T> resampling{CropOf(box).From(bins.rows.begin, 0),
                                   tables_[0].y.PixelsOfBins(grid.y, bins.rows, pixels.rows),
                                   tables_[0].x.BinsOfPixels(grid.x, bins.columns, pixels.columns)};
    separable_.add(resampling, bins.columns, tile.pixels().rows,
                   sums.From(0, pixels.columns.begin - tile.pixels().columns.begin),
                   RowScratch(bins.columns.size(), pixels.columns.size()));
  }

  const RegionProblem& problem_;
  const bool mosaic_;             // Its bins lie far apart, and adding whole rows would be wasted.
  const int64_t usual_channels_;  // Of a pixel, or of a typical slab.
  const ResampleLoops<T> loops_ = ActiveLoops<ResampleLoops<T>>();
  const SeparableLoops<T> separable_ = ActiveLoops<SeparableLoops<T>>();
  std::vector<GridTables<Real>> tables_{2};
  std::vector<Real> rows_;
  Scratch<Real> scratch_{loops_.ScratchSize(problem_.channels)};
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MEANS_H_
