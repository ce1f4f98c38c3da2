// One call of RoIAlign, as its workers see it.
//
// A worker belongs to one thread. It is made from the call, and has `Crop(box, rows)`, which writes
// those rows of bins, and `Gradient(tile)`, which writes the tile.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_CALL_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_CALL_H_

#include <vector>

#include "cc/cpu/regions/crop_tasks.h"
#include "cc/cpu/regions/gradient_tiles.h"
#include "cc/families/roi_align/cpu/plan.h"

namespace tf_roi::cpu {

template <typename T, typename Grid>
struct AlignCall {
  Pass pass;
  RegionProblem problem;  // One slab of the channels, if they came first.
  AlignSettings settings;
  Plan plan;
  std::vector<Region<RealFor<T>>> regions;

  Grid GridOf(int64_t box) const {
    return Grid::Of(regions[box], problem.levels[regions[box].level], problem, settings);
  }
  Plane<const T> MapOf(int64_t box) const {
    return MapPlane<const T>(problem, regions[box].level, regions[box].image);
  }
  Plane<T> CropOf(int64_t box, int first_row) const {
    return CropPlane<T>(problem, problem.crops, box, first_row);
  }
  Plane<const T> GradientOf(int64_t box) const {
    return CropPlane<const T>(problem, problem.crops, box);
  }
  Plane<int64_t> WinnersOf(int64_t box, int first_row = 0) const {
    return CropPlane<int64_t>(problem, problem.winners, box, first_row);
  }
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_CALL_H_
