// Bins of whole pixels, as RoIPool cuts a box into them along one axis.
#ifndef TF_ROI_CC_CORE_PIXEL_BINS_H_
#define TF_ROI_CC_CORE_PIXEL_BINS_H_

#include <math.h>

#include "cc/core/box_format.h"

namespace tf_roi {

// They are computed in float32 for every feature type, with the roundings of Paddle, torchvision
// and ONNX Runtime, since a rounding can move an edge.
struct PixelBins {
  float start;
  float bin_size;
  int length;

  template <typename Real>
  static TF_ROI_INLINE PixelBins Of(const Interval<Real>& side, double scale, int length, int bins,
                                    bool includes_far_edge) {
    const float start = Edge(side.low, scale);
    const double cells = static_cast<double>(Edge(side.high, scale)) - start + includes_far_edge;
    return {start, static_cast<float>(Max(cells, 1.0)) / static_cast<float>(bins), length};
  }

  // Neither end decreases from one bin to the next.
  TF_ROI_INLINE Range Pixels(Range bins) const {
    return {Place(floorf(static_cast<float>(bins.begin) * bin_size)),
            Place(ceilf(static_cast<float>(bins.end) * bin_size))};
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
    return static_cast<int>(Clamp<double>(static_cast<double>(start) + offset, 0, length));
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_PIXEL_BINS_H_
