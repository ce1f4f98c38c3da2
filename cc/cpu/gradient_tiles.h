// The backward pass of a region operator. One thread owns each tile of the gradient, adds the boxes
// that touch it in index order while it is in cache, and writes it out once. Every value is thus
// summed in one order, whatever the number of threads or the size of the tiles.
#ifndef TF_ROI_CC_CPU_GRADIENT_TILES_H_
#define TF_ROI_CC_CPU_GRADIENT_TILES_H_

#include <algorithm>
#include <vector>

#include "cc/cpu/copy_loops.h"
#include "cc/cpu/memory.h"
#include "cc/cpu/region_plan.h"
#include "cc/cpu/thread_pool.h"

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

// Each thread calls `make_worker()` once, then `worker(boxes, tile, sums)` to add the gradients of
// those boxes, in order, to a tile, whose first pixel starts `sums`.
template <typename T, typename MakeWorker>
void AccumulateTiles(const RegionProblem& problem, const std::vector<Footprint>& footprints,
                     const ThreadPool& pool, MakeWorker&& make_worker) {
  using Real = RealFor<T>;
  const int64_t channels = problem.channels;
  int64_t values = 0;
  for (int level = 0; level < problem.num_levels; ++level) {
    const int64_t size = problem.boxes.images * problem.levels[level].pixels() * channels;
    AdviseHugePages(problem.levels[level].data, size * sizeof(T));
    values += size;
  }
  if (values == 0) return;
  const int workers = pool.WorkersFor(EstimateWork(problem, footprints) + values);
  const Tiling tiling(problem, footprints, channels * sizeof(Real), workers);
  const auto loops = ActiveLoops<CopyLoops<T>>();

  RunWorkers(pool, workers, tiling.size(), [&](TaskQueue& queue) {
    auto worker = make_worker();
    std::vector<int64_t> boxes;
    const Scratch<Real> scratch(tiling.max_tile_pixels() * channels);
    std::fill_n(scratch.get(), tiling.max_tile_pixels() * channels, Real{0});
    for (int64_t index; queue.Pop(&index);) {
      const Tiling::Tile tile = tiling[index];
      const auto& [rows, columns] = tile.place.pixels;
      const Plane<Real> sums{scratch.get(), columns.size(), channels};
      boxes.clear();
      std::copy_if(tile.candidates, tile.candidates_end, std::back_inserter(boxes),
                   [&](int64_t box) { return footprints[box].pixels.Overlaps(tile.place.pixels); });
      worker(boxes, tile.place.pixels, sums);
      const Plane<T> map = MapPlane<T>(problem, tile.place.level, tile.place.image);
      const bool stream = ShouldStream(map.data, channels * sizeof(T), values * sizeof(T));
      for (int y = rows.begin; y < rows.end; ++y) {
        // Much of a fine level is untouched, and needs no trip through the sums.
        Range used{columns.end, columns.begin};
        for (const int64_t box : boxes) {
          const Rectangle& pixels = footprints[box].pixels;
          if (pixels.rows.Contains(y)) used = used.Cover(pixels.columns.Intersect(columns));
        }
        if (used.empty()) used = {columns.end, columns.end};
        loops.zero(map.At(y, columns.begin), (used.begin - columns.begin) * channels, stream);
        loops.drain(sums.At(y - rows.begin, used.begin - columns.begin), used.size() * channels,
                    map.At(y, used.begin), stream);
        loops.zero(map.At(y, used.end), (columns.end - used.end) * channels, stream);
      }
    }
    FinishStreaming();
  });
}

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_GRADIENT_TILES_H_
