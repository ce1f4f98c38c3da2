// Checks a region operator's boxes, and notes where each one lies.
#ifndef TF_ROI_CC_CPU_REGIONS_REGION_PLAN_H_
#define TF_ROI_CC_CPU_REGIONS_REGION_PLAN_H_

#include <vector>

#include "cc/core/regions.h"
#include "cc/core/status.h"
#include "cc/cpu/runtime/plane.h"

namespace tf_roi::cpu {

// The pixels that a box may read. Empty for padding.
struct Footprint {
  int level;
  int64_t image;
  Rectangle pixels;
};

// Fails on the first bad box, and names it.
template <typename Real>
Status LocateBoxes(const RegionProblem& problem, std::vector<Region<Real>>* regions);

// `pixels_of(box)` is asked only of the boxes that are not padding.
template <typename Real, typename PixelsOf>
std::vector<Footprint> FindFootprints(const std::vector<Region<Real>>& regions,
                                      PixelsOf&& pixels_of) {
  std::vector<Footprint> footprints(regions.size());
  for (size_t box = 0; box < regions.size(); ++box) {
    if (regions[box].verdict != Verdict::kUsable) continue;
    footprints[box] = {regions[box].level, regions[box].image, pixels_of(box)};
  }
  return footprints;
}

// The rows of the boxes, ordered so that those that share pixels come close together.
std::vector<int64_t> SpatialOrder(const std::vector<Footprint>& footprints);

// About how many values a pass over these boxes reads and writes.
double EstimateWork(const RegionProblem& problem, const std::vector<Footprint>& footprints);

template <typename T>
Plane<T> MapPlane(const RegionProblem& problem, int level, int64_t image) {
  const Level& maps = problem.levels[level];
  return {static_cast<T*>(maps.data) + image * maps.pixels() * problem.channels, maps.width,
          problem.channels};
}

// One box's part of the crops or the winners; null if those are.
template <typename T>
Plane<T> CropPlane(const RegionProblem& problem, void* crops, int64_t box, int first_row = 0) {
  const Plane<T> all{static_cast<T*>(crops), problem.crop_width, problem.channels};
  return crops ? all.From(box * problem.crop_rows() + first_row, 0) : all;
}

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_REGIONS_REGION_PLAN_H_
