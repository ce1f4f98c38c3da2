#include <vector>

#include "cc/cpu/regions/crop_tasks.h"
#include "cc/cpu/regions/gradient_tiles.h"
#include "cc/cpu/regions/region_plan.h"
#include "cc/cpu/runtime/channel_slabs.h"
#include "cc/cpu/runtime/memory.h"
#include "cc/families/roi_align/cpu/axis_tables.h"
#include "cc/families/roi_align/cpu/means.h"
#include "cc/families/roi_align/cpu/moving_tables.h"
#include "cc/families/roi_align/cpu/rotated_means.h"
#include "cc/families/roi_align/cpu/sample_loops.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cpu {
namespace {

template <typename T, typename Grid>
class RoiAlignRun {
 public:
  using Real = RealFor<T>;

  RoiAlignRun(Pass pass, const AlignSettings& settings, const ThreadPool& pool)
      : pass_(pass), settings_(settings), pool_(pool) {}

  Status Run(const RegionProblem& problem) {
    TF_ROI_RETURN_IF_ERROR(LocateBoxes(problem, &regions_));
    all_channels_ = problem.channels;
    footprints_ = FindFootprints(
        regions_, [&](int64_t box) { return GridOf(problem, box).Pixels(problem.all_bins()); });
    if (pass_ != Pass::kBackward) order_ = SpatialOrder(footprints_);
    if (pass_ == Pass::kBoxes) {
      BoxGradient(problem);
      return {};
    }
    RunChannelsLast(pass_, problem, pool_, [this](const RegionProblem& channels_last) {
      pass_ == Pass::kBackward ? Backward(channels_last) : Forward(channels_last);
    });
    return {};
  }

 private:
  using Tables = GridTables<Real>;
  using Means =
      std::conditional_t<std::is_same_v<Grid, RotatedGrid<Real>>, RotatedMeans<T>, AlignMeans<T>>;
  static constexpr bool kHasMaxima = std::is_same_v<Grid, AlignGrid<Real>>;

  Grid GridOf(const RegionProblem& problem, int64_t box) const {
    return Grid::Of(regions_[box], problem.levels[regions_[box].level], problem, settings_);
  }

  BinTable<Real> Bins(const AlignGrid<Real>& grid, const Rectangle& bins, Tables& tables,
                      const Rectangle& pixels = {kAllPixels, kAllPixels}) const {
    return {tables.y.Samples(grid.y, bins.rows, pixels.rows),
            tables.x.Samples(grid.x, bins.columns, pixels.columns), bins.rows.size(),
            bins.columns.size(), settings_.mode};
  }

  void Forward(const RegionProblem& problem) const {
    ForEachCrop<T>(pass_, problem, footprints_, order_, pool_, [&] {
      return [&, means = Means(problem, all_channels_, settings_.mosaic), tables = Tables()](
                 int64_t box, Range rows) mutable {
        const Grid grid = GridOf(problem, box);
        const auto map = MapPlane<const T>(problem, regions_[box].level, regions_[box].image);
        const auto crop = CropPlane<T>(problem, problem.crops, box, rows.begin);
        if (settings_.is_mean()) return means.Crop(map, grid, rows, crop);
        if constexpr (kHasMaxima) {
          int64_t* winners = CropPlane<int64_t>(problem, problem.winners, box, rows.begin).data;
          const BinTable<Real> bins = Bins(grid, {rows, problem.all_bins().columns}, tables);
          if (pass_ == Pass::kWinners) {
            loops_.find_winners(map, bins, winners, StreamsCrops(problem, winners));
          } else if (winners) {
            loops_.gather_winners(map, bins, winners, crop.data);
          } else {
            loops_.maximum(map, bins, crop.data, StreamsCrops(problem, crop.data));
          }
        }
      };
    });
  }

  void Backward(const RegionProblem& problem) const {
    const auto grid_of = [&](int64_t box) { return GridOf(problem, box); };
    ForEachTile<T>(problem, footprints_, pool_, [&] {
      return [&, means = Means(problem, all_channels_, settings_.mosaic),
              tables = Tables()](GradientTile<T>& tile) mutable {
        if (settings_.is_mean()) return means.Gradient(tile, grid_of);
        if constexpr (kHasMaxima) {
          tile.Accumulate([&](Plane<Real> sums) {
            for (const int64_t box : tile.boxes()) {
              AddMaxima(problem, box, tile.pixels(), tables, sums);
            }
          });
        }
      };
    });
  }

  void AddMaxima(const RegionProblem& problem, int64_t box, const Rectangle& tile, Tables& tables,
                 Plane<Real> sums) const {
    const AlignGrid<Real> grid = GridOf(problem, box);
    const Rectangle bins = BinsNear(grid, problem, tile);
    const int top = bins.rows.begin, left = bins.columns.begin;
    loops_.scatter_winners(CropPlane<const T>(problem, problem.crops, box).From(top, left),
                           Bins(grid, bins, tables, tile),
                           CropPlane<int64_t>(problem, problem.winners, box).At(top, left), tile,
                           sums);
  }

  void BoxGradient(const RegionProblem& problem) const {
    std::vector<BoxSlopes<Real>> slopes(regions_.size());
    RunChannelsLast(pass_, problem, pool_, [&](const RegionProblem& slab) {
      const double cost = 2 * EstimateWork(slab, footprints_) / order_.size();
      ParallelRuns(pool_, order_.size(), cost, [&](int64_t begin, int64_t end) {
        MovingTables<Real> tables;
        for (int64_t i = begin; i < end; ++i) {
          AddSlopes(slab, order_[i], tables, &slopes[order_[i]]);
        }
      });
    });
    for (size_t box = 0; box < slopes.size(); ++box) {
      slopes[box].Write(problem, box, problem.levels[footprints_[box].level]);
    }
  }

  void AddSlopes(const RegionProblem& problem, int64_t box, MovingTables<Real>& tables,
                 BoxSlopes<Real>* slopes) const {
    if (footprints_[box].pixels.empty()) return;
    const Grid grid = GridOf(problem, box);
    const auto map = MapPlane<const T>(problem, regions_[box].level, regions_[box].image);
    const auto crop = CropPlane<const T>(problem, problem.crops, box);
    const auto winners = CropPlane<int64_t>(problem, problem.winners, box);
    if (settings_.is_mean()) tables.Fill(grid, problem);
    for (int row = 0; row < problem.crop_rows(); ++row) {
      for (int column = 0; column < problem.crop_width; ++column) {
        const T* gradient = crop.At(row, column);
        BoxSlopes<Real> own{};
        if (settings_.is_mean()) {
          const auto read = [&](int y, int x) {
            return loops_.dot(map.At(y, x), gradient, map.channels);
          };
          tables.AddBin(grid, row, column, read, &own);
        } else if constexpr (kHasMaxima) {
          own = loops_.winner_slopes(map, grid.y.Moving(row, problem.crop_rows()),
                                     grid.x.Moving(column, problem.crop_width), gradient,
                                     winners.At(row, column), settings_.mode);
        }
        slopes->Add(own);
      }
    }
  }

  const Pass pass_;
  const AlignSettings& settings_;
  const ThreadPool& pool_;
  const SampleLoops<T> loops_ = ActiveLoops<SampleLoops<T>>();
  int64_t all_channels_ = 0;
  std::vector<Region<Real>> regions_;
  std::vector<Footprint> footprints_;
  std::vector<int64_t> order_;
};

Status Run(Pass pass, const AlignProblem& problem, const ThreadPool& pool) {
  return DispatchDtype(problem.dtype, [&](auto value) {
    using T = decltype(value);
    return DispatchGrid<RealFor<T>>(problem.boxes.format, [&](auto grid) {
      return RoiAlignRun<T, decltype(grid)>(pass, problem.settings, pool).Run(problem);
    });
  });
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
