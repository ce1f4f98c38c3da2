#include <vector>

#include "cc/cpu/regions/region_call.h"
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
class PoolWorker {
 public:
  using Call = RegionCall<T, RoiPoolGrid, RoiPoolSettings>;

  explicit PoolWorker(const Call& call) : call_(call) {}

  void Crop(const CropPart<T>& part) {
    const Pooled<T> pooled = PooledOf(part.values, part.box, part.rows.begin);
    const bool stream =
        part.StreamsPixels(part.values.data) && part.StreamsPixels(problem_.winners);
    const bool has_winners = problem_.winners && call_.pass == Pass::kForward;
    const RoiPoolGrid grid = call_.GridOf(part.box);
    const Windows windows{y_.PixelsOfBins(grid.y, part.rows),
                          x_.PixelsOfBins(grid.x, problem_.all_bins().columns), part.rows.size(),
                          problem_.crop_width};
    (has_winners ? loops_.select : loops_.maximum)(call_.MapOf(part.box).data, windows, pooled,
                                                   stream);
  }

  void Gradient(GradientTile<T>& tile) {
    const int top = tile.pixels().rows.begin, left = tile.pixels().columns.begin;
    tile.Accumulate([&](Plane<RealFor<T>> sums) {
      for (const int64_t box : tile.boxes()) {
        const RoiPoolGrid grid = call_.GridOf(box);
        const auto [rows, columns] = tile.PixelsOf(box);
        const Windows covering{y_.BinsOfPixels(grid.y, problem_.crop_height, rows),
                               x_.BinsOfPixels(grid.x, problem_.crop_width, columns), rows.size(),
                               columns.size()};
        const Pooled<const T> crop = PooledOf(call_.GradientOf(box), box, 0);
        loops_.collect_add(crop, covering, rows.begin * crop.map_width + columns.begin,
                           sums.From(rows.begin - top, columns.begin - left), false);
      }
    });
  }

 private:
  template <typename Value>
  Pooled<Value> PooledOf(Plane<Value> values, int64_t box, int first_row) const {
    return {values,
            {call_.WinnersOf(box, first_row).data, true},
            problem_.levels[call_.regions[box].level].width};
  }

  const Call& call_;
  const RegionProblem& problem_ = call_.problem;
  const WindowLoops<T> loops_ = ActiveLoops<WindowLoops<T>>();
  RangeTable y_, x_;
};

Status Run(Pass pass, const RoiPoolProblem& problem, const ThreadPool& pool) {
  return DispatchDtype(problem.dtype, [&](auto value) -> Status {
    using Worker = PoolWorker<decltype(value)>;
    typename Worker::Call call{pass, problem, problem.settings, pool};
    TF_ROI_RETURN_IF_ERROR(call.Locate());
    call.template CropsOrGradient<Worker>();
    return {};
  });
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
