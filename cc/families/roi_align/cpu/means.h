// The worker for the means of upright boxes and volumes: makes each box's tables, and follows the
// plan.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MEANS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MEANS_H_

#include <vector>

#include "cc/families/roi_align/cpu/axis_tables.h"
#include "cc/families/roi_align/cpu/plan.h"
#include "cc/families/roi_align/cpu/resample_loops.h"
#include "cc/families/roi_align/cpu/separable_loops.h"

namespace tf_roi::cpu {

// For the separable loops. It is reused from box to box, so that it soon stops allocating.
template <typename Real>
class RowScratch {
 public:
  Real* For(int source_width, int result_width, int64_t channels) {
    const size_t size = SeparableLoops<Real>::ScratchSize(source_width, result_width, channels);
    if (values_.size() < size) values_.resize(size);
    return values_.data();
  }

 private:
  std::vector<Real> values_;
};

template <typename T, typename Grid>
class AlignMeans {
 public:
  using Real = RealFor<T>;

  AlignMeans(const AlignCall<T, Grid>& call, Plan plan) : call_(call), plan_(plan) {}

  void Crop(const CropPart<T>& part) {
    const Grid grid = call_.GridOf(part.box);
    const Plane<T> crop = part.values;
    const Range columns = problem_.all_bins().columns, used = grid.x.Pixels(columns);
    const Resampling<T> resampling{call_.MapOf(part.box),
                                   tables_[0].y.PixelsOfBins(grid.y, part.rows),
                                   tables_[0].x.PixelsOfBins(grid.x, columns)};
    const bool streams = part.StreamsPixels(crop.data);
    if (plan_.loops == Plan::kAxes && plan_.SuitsAxes(used.size(), resampling.columns.size())) {
      separable_.store(resampling, used, crop,
                       rows_.For(used.size(), columns.size(), crop.channels), part.streams);
    } else if (plan_.loops == Plan::kColumns) {
      loops_.store_by_columns(resampling, crop, scratch_.get(), streams);
    } else {
      loops_.store(resampling, crop, streams);
    }
  }

  void Gradient(GradientTile<T>& tile) {
    const std::vector<int64_t>& boxes = tile.boxes();
    if (plan_.loops == Plan::kStreamed && boxes.size() <= kMaxPatches) return Stream(tile);
    const bool mixes =
        plan_.loops == Plan::kMixer || (plan_.loops == Plan::kStreamed && plan_.is_wide);
    tile.Accumulate([&](Plane<Real> sums) {
      for (const int64_t box : boxes) {
        if (plan_.loops == Plan::kAxes) {
          AddByAxes(tile, box, sums);
        } else {
          (mixes ? loops_.add_mixed : loops_.add)(PatchOf(tile, box, tables_[0]), sums);
        }
      }
    });
  }

 private:
  Patch<T> PatchOf(const GradientTile<T>& tile, int64_t box, GridTables<Real>& tables) const {
    const Grid grid = call_.GridOf(box);
    const Rectangle pixels = tile.PixelsOf(box), bins = BinsNear(grid, problem_, pixels);
    return {{call_.GradientOf(box), tables.y.BinsOfPixels(grid.y, bins.rows, pixels.rows),
             tables.x.BinsOfPixels(grid.x, bins.columns, pixels.columns)},
            pixels.rows.begin - tile.pixels().rows.begin,
            pixels.columns.begin - tile.pixels().columns.begin};
  }

  // Pixel by pixel, so that the sums are computed while the stores are under way.
  void Stream(GradientTile<T>& tile) {
    const std::vector<int64_t>& boxes = tile.boxes();
    if (tables_.size() < boxes.size()) tables_.resize(boxes.size());
    Patch<T> patches[kMaxPatches];
    for (size_t i = 0; i < boxes.size(); ++i) patches[i] = PatchOf(tile, boxes[i], tables_[i]);
    const Plane<T> result = tile.result();
    const auto& [rows, columns] = tile.pixels();
    loops_.store_sum(patches, boxes.size(), rows.size(), columns.size(), result,
                     plan_.is_wide ? scratch_.get() : nullptr,
                     ShouldStream(result.data, result.channels * sizeof(T), kLargerThanCache));
  }

  void AddByAxes(const GradientTile<T>& tile, int64_t box, Plane<Real> sums) {
    const Grid grid = call_.GridOf(box);
    const Rectangle pixels = tile.PixelsOf(box), bins = BinsNear(grid, problem_, pixels);
    const Resampling<T> resampling{call_.GradientOf(box).From(bins.rows.begin, 0),
                                   tables_[0].y.PixelsOfBins(grid.y, bins.rows, pixels.rows),
                                   tables_[0].x.BinsOfPixels(grid.x, bins.columns, pixels.columns)};
    separable_.add(resampling, bins.columns, tile.pixels().rows,
                   sums.From(0, pixels.columns.begin - tile.pixels().columns.begin),
                   rows_.For(bins.columns.size(), pixels.columns.size(), sums.channels));
  }

  const AlignCall<T, Grid>& call_;
  const RegionProblem& problem_ = call_.problem;
  const Plan plan_;
  const ResampleLoops<T> loops_ = ActiveLoops<ResampleLoops<T>>();
  const SeparableLoops<T> separable_ = ActiveLoops<SeparableLoops<T>>();
  std::vector<GridTables<Real>> tables_{1};
  RowScratch<Real> rows_;
  Scratch<Real> scratch_{loops_.ScratchSize(problem_.channels)};
};

// For uint8 and bool maps. They have few channels, and with channels first each is a map of its
// own.
class ByteMeans {
 public:
  explicit ByteMeans(const AlignCall<float, AlignGrid<float>>& call) : call_(call) {}

  void Crop(const CropPart<float>& part) {
    const int64_t box = part.box;
    const RegionProblem& problem = call_.problem;
    const AlignGrid<float> grid = call_.GridOf(box);
    const auto map =
        Strided<const uint8_t>::Map(problem, call_.regions[box].level, call_.regions[box].image);
    const auto crop = Strided<float>::Crop(problem, box);
    const Range columns = problem.all_bins().columns, used = grid.x.Pixels(columns);
    const int64_t together = map.steps.pixel;
    Resampling<uint8_t> resampling{
        {}, tables_.y.PixelsOfBins(grid.y, part.rows), tables_.x.PixelsOfBins(grid.x, columns)};
    for (int64_t first = 0; first < problem.channels; first += together) {
      resampling.source = map.PlaneFrom(first);
      store_(resampling, used, crop.PlaneFrom(first).From(part.rows.begin, 0),
             rows_.For(used.size(), columns.size(), together), false);
    }
  }

 private:
  const AlignCall<float, AlignGrid<float>>& call_;
  const decltype(ByteLoops::store) store_ = ActiveLoops<ByteLoops>().store;
  GridTables<float> tables_;
  RowScratch<float> rows_;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MEANS_H_
