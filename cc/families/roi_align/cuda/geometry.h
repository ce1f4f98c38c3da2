// What RoIAlign's operators for the kernels of crops and of their gradient have in common.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_GEOMETRY_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_GEOMETRY_H_

#include "cc/cuda/regions/regions.h"
#include "cc/families/roi_align/grids.h"

namespace tf_roi::cuda {

// Loads that a thread starts before it uses the first.
constexpr int kLoadsInFlight = 4;

template <typename Number, typename Grid = AlignGrid<Number>>
struct AlignGeometry {
  using Geometry = AlignGeometry;
  using Real = Number;
  using Box = Grid;
  static constexpr bool kHasGaps = std::is_same_v<Grid, VolumeGrid<Real>>;

  AlignSettings settings;

  TF_ROI_DEVICE Box MakeBox(const Region<Real>& region, const Level& level,
                            const RegionProblem& problem) const {
    return Grid::Of(region, level, problem, settings);
  }
};

template <typename Operator>
Operator With(const AlignSettings& settings) {
  Operator op{};
  op.settings = settings;
  return op;
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_GEOMETRY_H_
