// RoIPool's geometry, from a box to the pixels of each bin, for every device and both directions.
#ifndef TF_ROI_CC_FAMILIES_ROI_POOL_GEOMETRY_H_
#define TF_ROI_CC_FAMILIES_ROI_POOL_GEOMETRY_H_

#include <math.h>

#include "cc/core/regions.h"

namespace tf_roi {

struct RoiPoolSettings {};

using RoiPoolProblem = RegionsWith<RoiPoolSettings>;

// The bins of one box along one axis. They are computed in float32 for every feature type, with
// the roundings of Paddle, torchvision and ONNX Runtime, since a rounding can move an edge.
class RoiPoolAxis {
 public:
  RoiPoolAxis() = default;

  template <typename Real>
  TF_ROI_INLINE RoiPoolAxis(const Interval<Real>& side, double scale, int length, int bins)
      : start_(Edge(side.low, scale)), length_(length) {
    const double cells = Max(static_cast<double>(Edge(side.high, scale)) - start_ + 1, 1.0);
    bin_size_ = static_cast<float>(cells) / static_cast<float>(bins);
  }

  // Neither end decreases from one bin to the next.
  TF_ROI_INLINE Range Pixels(Range bins) const {
    return {Place(floorf(static_cast<float>(bins.begin) * bin_size_)),
            Place(ceilf(static_cast<float>(bins.end) * bin_size_))};
  }

  TF_ROI_INLINE Range Bin(int bin) const { return Pixels({bin, bin + 1}); }

 private:
  // The limit keeps the distance between two edges finite.
  static TF_ROI_INLINE float Edge(double coordinate, double scale) {
    constexpr double kLimit = 1e38;
    const auto narrow = [](double value) {
      return static_cast<float>(Clamp(value, -kLimit, kLimit));
    };
    return roundf(narrow(narrow(coordinate) * narrow(scale)));
  }

  TF_ROI_INLINE int Place(float offset) const {
    return static_cast<int>(Clamp<double>(static_cast<double>(start_) + offset, 0, length_));
  }

  float start_;
  float bin_size_;
  int length_;
};

struct RoiPoolGrid {
  RoiPoolAxis y;
  RoiPoolAxis x;

  TF_ROI_INLINE Rectangle Pixels(const Rectangle& bins) const {
    return {y.Pixels(bins.rows), x.Pixels(bins.columns)};
  }
};

template <typename Real>
TF_ROI_INLINE RoiPoolGrid MakeRoiPoolGrid(const Region<Real>& region, const Level& level,
                                          const RegionProblem& problem) {
  return {{region.y, level.scale, level.height, problem.crop_height},
          {region.x, level.scale, level.width, problem.crop_width}};
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_ROI_POOL_GEOMETRY_H_
