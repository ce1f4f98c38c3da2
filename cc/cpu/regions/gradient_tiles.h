// The backward pass of a region operator. One thread owns each tile of the gradient, adds the boxes
// that touch it in index order, and writes it out once. Every value is thus summed in one order,
// whatever the number of threads or the size of the tiles.
#ifndef TF_ROI_CC_CPU_REGIONS_GRADIENT_TILES_H_
#define TF_ROI_CC_CPU_REGIONS_GRADIENT_TILES_H_

#include <algorithm>
#include <optional>
#include <vector>

#include "cc/cpu/regions/region_plan.h"
#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/runtime/thread_pool.h"
#include "cc/cpu/simd/copy_loops.h"

namespace tf_roi::cpu {

// Cuts every map into square tiles, and lists the boxes that touch each band of them.
class Tiling {
 public:
  struct Tile {
    Footprint place;
    const int64_t* candidates;  // Boxes that touch the tile's rows, in index order.
    const int64_t* candidates_end;
  };

  Tiling(const RegionProblem& problem, const std::vector<Footprint>& footprints,
         int64_t pixel_bytes, int workers);

  int64_t size() const { return first_tile_.back(); }
  int64_t max_tile_pixels() const { return int64_t{side_} * side_; }
  Tile operator[](int64_t index) const;

 private:
  void Number(int side);
  int64_t Band(int level, int64_t image, int row) const;

  const RegionProblem& problem_;
  int side_;
  std::vector<int64_t> first_tile_;  // Of each level, and one past the last.
  std::vector<int64_t> first_band_;  // Likewise.
  std::vector<int64_t> band_starts_;
  std::vector<int64_t> band_boxes_;
};

// The tile that a thread is working on.
template <typename T>
class GradientTile {
 public:
  using Real = RealFor<T>;

  GradientTile(const RegionProblem& problem, const std::vector<Footprint>& footprints,
               const Tiling& tiling, int64_t total_bytes)
      : problem_(problem), footprints_(footprints), tiling_(tiling), total_bytes_(total_bytes) {}

  void MoveTo(int64_t index) {
    const Tiling::Tile tile = tiling_[index];
    level_ = tile.place.level, image_ = tile.place.image, pixels_ = tile.place.pixels;
    boxes_.clear();
    std::copy_if(tile.candidates, tile.candidates_end, std::back_inserter(boxes_),
                 [&](int64_t box) { return footprints_[box].pixels.Overlaps(pixels_); });
  }

  int level() const { return level_; }
  int64_t image() const { return image_; }
  const Rectangle& pixels() const { return pixels_; }
  const std::vector<int64_t>& boxes() const { return boxes_; }
  Rectangle PixelsOf(int64_t box) const {
    const auto& [rows, columns] = footprints_[box].pixels;
    return {rows.Intersect(pixels_.rows), columns.Intersect(pixels_.columns)};
  }
  // Starts at the tile's first pixel.
  Plane<T> result() const {
    return MapPlane<T>(problem_, level_, image_).From(pixels_.rows.begin, pixels_.columns.begin);
  }

  // A tile of zeros in the cache. Whoever adds to it must leave it as zeros.
  Plane<Real> Sums() {
    const int64_t channels = problem_.channels * problem_.planes();
    if (!scratch_) {
      const int64_t size = tiling_.max_tile_pixels() * channels;
      std::fill_n(scratch_.emplace(size).get(), size, Real{0});
    }
    return {scratch_->get(), pixels_.columns.size(), channels};
  }

  // Calls `add(sums)` to add the boxes, and writes the result.
  template <typename Add>
  void Accumulate(Add&& add) {
    const Plane<Real> sums = Sums();
    add(sums);
    Drain(sums);
  }

 private:
  void Drain(Plane<Real> sums) {
    const Plane<T> result = this->result();
    // Much of a fine level is untouched, and needs no trip through the sums.
    const int width = pixels_.columns.size(), left = pixels_.columns.begin;
    used_.assign(pixels_.rows.size(), {width, 0});
    for (const int64_t box : boxes_) {
      const auto [rows, columns] = PixelsOf(box);
      for (int y = rows.begin; y < rows.end; ++y) {
        Range& used = used_[y - pixels_.rows.begin];
        used = used.Cover({columns.begin - left, columns.end - left});
      }
    }
    const bool streams = IsLargerThanCache(total_bytes_);
    for (int y = 0; y < pixels_.rows.size(); ++y) {
      const Range used = used_[y].empty() ? Range{width, width} : used_[y];
      loops_.zero(result.At(y, 0), used.begin * sums.channels, streams);
      loops_.drain(sums.At(y, used.begin), used.size() * sums.channels, result.At(y, used.begin),
                   streams);
      loops_.zero(result.At(y, used.end), (width - used.end) * sums.channels, streams);
    }
  }

  const RegionProblem& problem_;
  const std::vector<Footprint>& footprints_;
  const Tiling& tiling_;
  const int64_t total_bytes_;
  const CopyLoops<T> loops_ = ActiveLoops<CopyLoops<T>>();
  int level_ = 0;
  int64_t image_ = 0;
  Rectangle pixels_{};
  std::vector<int64_t> boxes_;
  std::vector<Range> used_;
  std::optional<Scratch<Real>> scratch_;
};

// Each thread calls `make_worker()` once, then `worker.Gradient(tile)`.
template <typename T, typename MakeWorker>
void ForEachTile(const RegionProblem& problem, const std::vector<Footprint>& footprints,
                 const ThreadPool& pool, MakeWorker&& make_worker) {
  int64_t values = 0;
  for (int level = 0; level < problem.num_levels; ++level) {
    const int64_t size =
        problem.boxes.images * problem.levels[level].pixels() * problem.channels * problem.planes();
    AdviseHugePages(problem.levels[level].data, size * sizeof(T));
    values += size;
  }
  if (values == 0) return;
  const int workers = pool.WorkersFor(EstimateWork(problem, footprints) + values);
  const Tiling tiling(problem, footprints, problem.channels * problem.planes() * sizeof(RealFor<T>),
                      workers);

  RunWorkers(pool, workers, tiling.size(), [&](TaskQueue& queue) {
    auto worker = make_worker();
    GradientTile<T> tile(problem, footprints, tiling, values * sizeof(T));
    for (int64_t index; queue.Pop(&index);) {
      tile.MoveTo(index);
      worker.Gradient(tile);
    }
    FinishStreaming();
  });
}

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_REGIONS_GRADIENT_TILES_H_
