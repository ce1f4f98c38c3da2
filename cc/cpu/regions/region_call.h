// One call of a region operator: locates its boxes, and hands them to a worker on each thread.
//
// A worker is made from the call and from any further arguments. It has `Crop(part)`, which
// writes some rows of bins, and `Gradient(tile)`, which writes the tile.
#ifndef TF_ROI_CC_CPU_REGIONS_REGION_CALL_H_
#define TF_ROI_CC_CPU_REGIONS_REGION_CALL_H_

#include <vector>

#include "cc/cpu/regions/crop_tasks.h"
#include "cc/cpu/regions/gradient_tiles.h"
#include "cc/cpu/runtime/channel_slabs.h"

namespace tf_roi::cpu {

template <typename T, typename Grid, typename Settings>
struct RegionCall {
  Pass pass;
  RegionProblem problem;  // For a worker, one slab of the channels if they came first.
  Settings settings;
  const ThreadPool& pool;
  std::vector<Region<RealFor<T>>> regions = {};
  std::vector<Footprint> footprints = {};
  std::vector<int64_t> order = {};

  Status Locate() {
    TF_ROI_RETURN_IF_ERROR(LocateBoxes(problem, &regions));
    footprints = FindFootprints(
        regions, [&](int64_t box) { return GridOf(box).Pixels(problem.all_bins()); });
    if (pass != Pass::kBackward) order = SpatialOrder(footprints);
    return {};
  }

  template <typename Function>
  void ForEachSlab(Function&& function) {
    const RegionProblem whole = problem;
    RunChannelsLast(pass, whole, pool,
                    [&](const RegionProblem& slab) { problem = slab, function(); });
    problem = whole;
  }

  template <typename Worker, typename... More>
  void Crops(const More&... more) {
    const bool transposes = problem.NeedsTransposing();
    ForEachSlab([&] {
      ForEachCrop<T>(pass, problem, footprints, order, transposes, pool,
                     [&] { return Worker(*this, more...); });
    });
  }

  // For a worker that follows the steps in any layout, so that nothing is transposed.
  template <typename Worker>
  void CropsBySteps() {
    problem.channels_first = false;
    Crops<Worker>();
  }

  template <typename Worker, typename... More>
  void CropsOrGradient(const More&... more) {
    if (pass != Pass::kBackward) return Crops<Worker>(more...);
    ForEachSlab(
        [&] { ForEachTile<T>(problem, footprints, pool, [&] { return Worker(*this, more...); }); });
  }

  Grid GridOf(int64_t box) const {
    return Grid::Of(regions[box], problem.levels[regions[box].level], problem, settings);
  }
  Plane<const T> MapOf(int64_t box) const {
    return MapPlane<const T>(problem, regions[box].level, regions[box].image);
  }
  Plane<const T> GradientOf(int64_t box) const {
    return CropPlane<const T>(problem, problem.crops, box, 0);
  }
  Plane<int64_t> WinnersOf(int64_t box, int first_row = 0) const {
    return CropPlane<int64_t>(problem, problem.winners, box, first_row);
  }
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_REGIONS_REGION_CALL_H_
