#include <vector>

#include "cc/cpu/regions/crop_tasks.h"
#include "cc/cpu/regions/gradient_tiles.h"
#include "cc/cpu/regions/region_plan.h"
#include "cc/cpu/runtime/channel_slabs.h"
#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/windows/window_loops.h"
#include "cc/families/roi_pool/geometry.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cpu {
namespace {

// Reused from box to box. A table lasts until the next call.
class RangeTable {
 public:
  const Range* PixelsOfBins(const PixelBins& axis, Range bins) {
    ranges_.clear();
    for (int bin = bins.begin; bin < bins.end; ++bin) ranges_.push_back(axis.Bin(bin));
    return ranges_.data();
  }

  const Range* BinsOfPixels(const PixelBins& axis, int bins, Range pixels) {
    ranges_.assign(pixels.size(), {bins, 0});
    for (int bin = 0; bin < bins; ++bin) {
      const Range inside = axis.Bin(bin).Intersect(pixels);
      for (int pixel = inside.begin; pixel < inside.end; ++pixel) {
        Range& covering = ranges_[pixel - pixels.begin];
        covering = covering.Cover({bin, bin + 1});
      }
    }
    return ranges_.data();
  }

 private:
  std::vector<Range> ranges_;
};

template <typename T>
class RoiPoolRun {
 public:
  using Real = RealFor<T>;

  RoiPoolRun(Pass pass, const ThreadPool& pool) : pass_(pass), pool_(pool) {}

  Status Run(const RegionProblem& problem) {
    TF_ROI_RETURN_IF_ERROR(LocateBoxes(problem, &regions_));
    footprints_ = FindFootprints(
        regions_, [&](int64_t box) { return Grid(problem, box).Pixels(problem.all_bins()); });
    if (pass_ != Pass::kBackward) order_ = SpatialOrder(footprints_);
    RunChannelsLast(pass_, problem, pool_, [this](const RegionProblem& channels_last) {
      pass_ == Pass::kBackward ? Backward(channels_last) : Forward(channels_last);
    });
    return {};
  }

 private:
  RoiPoolGrid Grid(const RegionProblem& problem, int64_t box) const {
    return MakeRoiPoolGrid(regions_[box], problem.levels[regions_[box].level], problem);
  }

  template <typename Value>
  Pooled<Value> Crop(const RegionProblem& problem, int64_t box, int first_row) const {
    return {CropPlane<Value>(problem, problem.crops, box, first_row),
            {CropPlane<int64_t>(problem, problem.winners, box, first_row).data, true},
            problem.levels[regions_[box].level].width};
  }

  void Forward(const RegionProblem& problem) const {
    const int64_t pixel_bytes = problem.channels * sizeof(T);
    const int64_t bytes = CropBytes<T>(problem);
    const bool stream = ShouldStream(problem.crops, pixel_bytes, bytes) &&
                        ShouldStream(problem.winners, pixel_bytes, bytes);
    const auto reduce = problem.winners && pass_ == Pass::kForward ? loops_.select : loops_.maximum;
    ForEachCrop<T>(pass_, problem, footprints_, order_, pool_, [&] {
      return [&, y = RangeTable(), x = RangeTable()](int64_t box, Range rows) mutable {
        const RoiPoolGrid grid = Grid(problem, box);
        const Windows windows{y.PixelsOfBins(grid.y, rows),
                              x.PixelsOfBins(grid.x, problem.all_bins().columns), rows.size(),
                              problem.crop_width};
        reduce(MapPlane<const T>(problem, regions_[box].level, regions_[box].image).data, windows,
               Crop<T>(problem, box, rows.begin), stream);
      };
    });
  }

  void Backward(const RegionProblem& problem) const {
    ForEachTile<T>(problem, footprints_, pool_, [&] {
      return [&, y = RangeTable(), x = RangeTable()](GradientTile<T>& tile) mutable {
        const int top = tile.pixels().rows.begin, left = tile.pixels().columns.begin;
        tile.Accumulate([&](Plane<Real> sums) {
          for (const int64_t box : tile.boxes()) {
            const RoiPoolGrid grid = Grid(problem, box);
            const auto [rows, columns] = tile.PixelsOf(box);
            const Windows covering{y.BinsOfPixels(grid.y, problem.crop_height, rows),
                                   x.BinsOfPixels(grid.x, problem.crop_width, columns), rows.size(),
                                   columns.size()};
            const Pooled<const T> crop = Crop<const T>(problem, box, 0);
            loops_.collect_add(crop, covering, rows.begin * crop.map_width + columns.begin,
                               sums.From(rows.begin - top, columns.begin - left), false);
          }
        });
      };
    });
  }

  const Pass pass_;
  const ThreadPool& pool_;
  const WindowLoops<T> loops_ = ActiveLoops<WindowLoops<T>>();
  std::vector<Region<Real>> regions_;
  std::vector<Footprint> footprints_;
  std::vector<int64_t> order_;
};

Status Run(Pass pass, const RoiPoolProblem& problem, const ThreadPool& pool) {
  return DispatchDtype(problem.dtype, [&](auto value) {
    return RoiPoolRun<decltype(value)>(pass, pool).Run(problem);
  });
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
