// The shape of a batch of maps in either layout, and its limits.
#ifndef TF_ROI_CC_OPERATOR_MAP_SHAPE_H_
#define TF_ROI_CC_OPERATOR_MAP_SHAPE_H_

#include <string>
#include <vector>

#include "cc/core/status.h"
#include "cc/core/window_maximum.h"
#include "cc/operator/shape.h"

namespace tf_roi {

// Leaves room in an int for four corners of two samples a pixel.
constexpr int kMaxMapSide = 1 << 27;

// A sequence has one axis, an image two, and a volume three.
struct MapShape {
  int64_t images;
  std::vector<int64_t> sides;
  int64_t channels;

  // `shape` must be able to have that many axes.
  static MapShape Of(const Shape& shape, bool channels_first, int axes) {
    MapShape maps{shape[0], {}, shape[channels_first ? 1 : -1]};
    for (int axis = 0; axis < axes; ++axis) maps.sides.push_back(shape[1 + channels_first + axis]);
    return maps;
  }

  Shape InLayout(bool channels_first) const {
    const Shape first = channels_first ? Shape({images, channels}) : Shape({images});
    return channels_first ? first.WithEnd(0, sides)
                          : first.WithEnd(0, sides).WithEnd(0, {channels});
  }

  // These are for checked, known sides. The slices of a volume lie below each other.
  int width() const { return static_cast<int>(sides.back()); }
  int depth() const { return sides.size() == 3 ? static_cast<int>(sides[0]) : 1; }
  int height() const { return sides.size() == 1 ? 1 : static_cast<int>(sides.end()[-2]); }
  int rows() const { return depth() * height(); }
};

// Whether an axis is one of the `axes` of maps, or of crops with any leading dimensions.
inline bool IsSpatial(const Shape& shape, int axis, bool channels_first, int axes) {
  const int end = shape.rank() - !channels_first;
  return shape.rank() >= axes + 2 && end - axes <= axis && axis < end;
}

// `indexed` says that its pixels are to be numbered.
inline Status CheckMaps(const std::string& name, const Shape& shape, bool channels_first, int axes,
                        bool indexed) {
  const auto bad = [&](const auto&... parts) {
    return BadSignature(name, " has shape ", shape, ", but ", parts...);
  };
  if (!shape.MayHaveRank(axes + 2)) {
    const char* sides = axes == 1 ? "L" : axes == 2 ? "H, W" : "D, H, W";
    return bad("must have rank ", axes + 2, channels_first ? ": [B, C, " : ": [B, ", sides,
               channels_first ? "]" : ", C]");
  }
  int64_t pixels = 1;
  for (const int64_t side : MapShape::Of(shape, channels_first, axes).sides) {
    if (pixels > kMaxMapSide)
      return bad("its depth times its height must be at most ", kMaxMapSide);
    if (side > kMaxMapSide) return bad("its height and width must be at most ", kMaxMapSide);
    pixels *= side == kUnknown ? 1 : side;
  }
  if (!indexed || pixels <= kMaxIndexedPixels) return {};
  return bad(axes == 3 ? "its depth times " : "", "its height times its width must be at most ",
             kMaxIndexedPixels);
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATOR_MAP_SHAPE_H_
