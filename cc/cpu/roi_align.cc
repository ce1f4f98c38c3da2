#include <array>
#include <vector>

#include "cc/cpu/axis_tables.h"
#include "cc/cpu/backend.h"
#include "cc/cpu/channel_slabs.h"
#include "cc/cpu/crop_tasks.h"
#include "cc/cpu/gradient_tiles.h"
#include "cc/cpu/memory.h"
#include "cc/cpu/region_plan.h"
#include "cc/cpu/roi_align_loops.h"

namespace tf_roi {
namespace cpu {
namespace {

template <typename T>
class RoiAlignRun {
 public:
  using Real = RealFor<T>;

  RoiAlignRun(Pass pass, const AlignSettings& settings, const ThreadPool& pool)
      : pass_(pass), settings_(settings), pool_(pool) {}

  Status Run(const RegionProblem& problem) {
    TF_ROI_RETURN_IF_ERROR(LocateBoxes(problem, &regions_));
    footprints_ = FindFootprints(
        regions_, [&](int64_t box) { return Grid(problem, box).Pixels(problem.all_bins()); });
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
  struct Tables {
    AxisTables<Real> y;
    AxisTables<Real> x;
  };

  AlignGrid<Real> Grid(const RegionProblem& problem, int64_t box) const {
    return MakeAlignGrid(regions_[box], problem.levels[regions_[box].level], problem, settings_);
  }

  BinTable<Real> Bins(const AlignGrid<Real>& grid, const Rectangle& bins, Tables& tables) const {
    return {tables.y.Samples(grid.y, bins.rows), tables.x.Samples(grid.x, bins.columns),
            bins.rows.size(), bins.columns.size(), settings_.mode};
  }

  void Forward(const RegionProblem& problem) const {
    const int64_t pixel_bytes = problem.channels * sizeof(T);
    const bool stream = ShouldStream(problem.crops, pixel_bytes,
                                     problem.boxes.count * problem.bins() * pixel_bytes);
    ForEachCrop<T>(pass_, problem, footprints_, order_, pool_, [&] {
      return [&, tables = Tables()](int64_t box, Range rows) mutable {
        const AlignGrid<Real> grid = Grid(problem, box);
        const Range columns = problem.all_bins().columns;
        const auto map = MapPlane<const T>(problem, regions_[box].level, regions_[box].image);
        const auto crop = CropPlane<T>(problem, problem.crops, box, rows.begin);
        int64_t* winners = CropPlane<int64_t>(problem, problem.winners, box, rows.begin).data;
        if (settings_.mode == AlignMode::kAverage) {
          loops_.resample(map, tables.y.PixelsOfBins(grid.y, rows),
                          tables.x.PixelsOfBins(grid.x, columns), crop, stream);
        } else if (winners && pass_ == Pass::kForward) {
          loops_.gather_winners(map, Bins(grid, {rows, columns}, tables), winners, crop.data);
        } else {
          loops_.maximum(map, Bins(grid, {rows, columns}, tables), crop.data, winners);
        }
      };
    });
  }

  void Backward(const RegionProblem& problem) const {
    AccumulateTiles<T>(problem, footprints_, pool_, [&] {
      return
          [&, tables = std::array<Tables, 2>()](const std::vector<int64_t>& boxes,
                                                const Rectangle& tile, Plane<Real> sums) mutable {
            if (settings_.mode == AlignMode::kAverage)
              return AddMeans(problem, boxes, tile, sums, tables);
            for (const int64_t box : boxes) {
              loops_.scatter_winners(CropPlane<const T>(problem, problem.crops, box).data,
                                     Bins(Grid(problem, box), problem.all_bins(), tables[0]),
                                     CropPlane<int64_t>(problem, problem.winners, box).data, tile,
                                     sums);
            }
          };
    });
  }

  // Each box's tables are made one turn early, since they say which of its bins to fetch.
  void AddMeans(const RegionProblem& problem, const std::vector<int64_t>& boxes,
                const Rectangle& tile, Plane<Real> sums, std::array<Tables, 2>& tables) const {
    struct Job {
      Plane<const T> crop;
      TapMatrix<Real> rows;
      TapMatrix<Real> columns;
      Plane<Real> sums;
      Lookahead lookahead;
    };
    const auto prepare = [&](size_t turn) -> Job {
      if (turn >= boxes.size()) return {};
      const int64_t box = boxes[turn];
      Tables& own = tables[turn % 2];
      const AlignGrid<Real> grid = Grid(problem, box);
      const auto crop = CropPlane<const T>(problem, problem.crops, box);
      const Range rows = footprints_[box].pixels.rows.Intersect(tile.rows);
      const Range columns = footprints_[box].pixels.columns.Intersect(tile.columns);
      return {crop,
              own.y.BinsOfPixels(grid.y, problem.crop_height, rows),
              own.x.BinsOfPixels(grid.x, problem.crop_width, columns),
              sums.From(rows.begin - tile.rows.begin, columns.begin - tile.columns.begin),
              {crop, {own.y.bins_used(), own.x.bins_used()}}};
    };
    Job job = prepare(0);
    for (size_t turn = 0; turn < boxes.size(); ++turn) {
      const Job next = prepare(turn + 1);
      loops_.resample_add(job.crop, job.rows, job.columns, job.sums, next.lookahead);
      job = next;
    }
  }

  void BoxGradient(const RegionProblem& problem) const {
    std::vector<BoxSlopes<Real>> slopes(regions_.size());
    RunChannelsLast(pass_, problem, pool_, [&](const RegionProblem& slab) {
      const double cost = 2 * EstimateWork(slab, footprints_) / order_.size();
      ParallelRuns(pool_, order_.size(), cost, [&](int64_t begin, int64_t end) {
        std::vector<MovingBin<Real>> columns(slab.crop_width);
        for (int64_t i = begin; i < end; ++i)
          AddSlopes(slab, order_[i], columns, &slopes[order_[i]]);
      });
    });
    for (size_t box = 0; box < slopes.size(); ++box) {
      slopes[box].Write(problem, box, problem.levels[footprints_[box].level].scale);
    }
  }

  void AddSlopes(const RegionProblem& problem, int64_t box, std::vector<MovingBin<Real>>& columns,
                 BoxSlopes<Real>* slopes) const {
    if (footprints_[box].pixels.empty()) return;
    const AlignGrid<Real> grid = Grid(problem, box);
    const auto map = MapPlane<const T>(problem, regions_[box].level, regions_[box].image);
    const auto crop = CropPlane<const T>(problem, problem.crops, box);
    const auto winners = CropPlane<int64_t>(problem, problem.winners, box);
    for (int x = 0; x < problem.crop_width; ++x) columns[x] = grid.x.Moving(x, problem.crop_width);
    for (int y = 0; y < problem.crop_height; ++y) {
      const MovingBin<Real> rows = grid.y.Moving(y, problem.crop_height);
      for (int x = 0; x < problem.crop_width; ++x) {
        slopes->Add(loops_.box_slopes(map, rows, columns[x], crop.At(y, x),
                                      winners.data ? winners.At(y, x) : nullptr, settings_.mode));
      }
    }
  }

  const Pass pass_;
  const AlignSettings& settings_;
  const ThreadPool& pool_;
  const RoiAlignLoops<T> loops_ = ActiveLoops<RoiAlignLoops<T>>();
  std::vector<Region<Real>> regions_;
  std::vector<Footprint> footprints_;
  std::vector<int64_t> order_;
};

}  // namespace
}  // namespace cpu

Status RunRegions(Pass pass, const RegionProblem& problem, const AlignSettings& settings,
                  const cpu::ThreadPool& pool) {
  return cpu::CatchOutOfMemory([&] {
    return DispatchDtype(problem.dtype, [&](auto value) {
      return cpu::RoiAlignRun<decltype(value)>(pass, settings, pool).Run(problem);
    });
  });
}

}  // namespace tf_roi
