// RoIPool's geometry, from a box to the pixels of each bin, for every device and both directions.
#ifndef TF_ROI_CC_FAMILIES_ROI_POOL_GEOMETRY_H_
#define TF_ROI_CC_FAMILIES_ROI_POOL_GEOMETRY_H_

#include "cc/core/pixel_bins.h"
#include "cc/core/regions.h"

namespace tf_roi {

struct RoiPoolSettings {};

using RoiPoolProblem = RegionsWith<RoiPoolSettings>;

struct RoiPoolGrid {
  PixelBins y;
  PixelBins x;

  template <typename Real>
  static TF_ROI_INLINE RoiPoolGrid Of(const Region<Real>& region, const Level& level,
                                      const RegionProblem& problem, RoiPoolSettings) {
    return {PixelBins::Of(region.y, level.scales.y, level.height, problem.crop_height, true),
            PixelBins::Of(region.x, level.scales.x, level.width, problem.crop_width, true)};
  }

  TF_ROI_INLINE Rectangle Pixels(const Rectangle& bins) const {
    return {y.Pixels(bins.rows), x.Pixels(bins.columns)};
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_ROI_POOL_GEOMETRY_H_
