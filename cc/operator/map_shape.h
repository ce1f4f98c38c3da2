// The shape of a batch of maps in either layout, and its limits.
#ifndef TF_ROI_CC_OPERATOR_MAP_SHAPE_H_
#define TF_ROI_CC_OPERATOR_MAP_SHAPE_H_

#include <string>

#include "cc/core/status.h"
#include "cc/core/window_maximum.h"
#include "cc/operator/shape.h"

namespace tf_roi {

// Leaves room in an int for four corners of two samples a pixel.
constexpr int kMaxMapSide = 1 << 27;

struct MapShape {
  int64_t images;
  int64_t height;
  int64_t width;
  int64_t channels;

  static MapShape Of(const Shape& shape, bool channels_first) {
    return channels_first ? MapShape{shape[0], shape[2], shape[3], shape[1]}
                          : MapShape{shape[0], shape[1], shape[2], shape[3]};
  }

  Shape InLayout(bool channels_first) const {
    return channels_first ? Shape({images, channels, height, width})
                          : Shape({images, height, width, channels});
  }
};

// Whether an axis is the height or the width, of maps or of crops with any leading dimensions.
inline bool IsHeightOrWidth(const Shape& shape, int axis, bool channels_first) {
  const int width_axis = shape.rank() - (channels_first ? 1 : 2);
  return shape.rank() >= 4 && (axis == width_axis || axis == width_axis - 1);
}

// `indexed` says that its pixels are to be numbered.
inline Status CheckMaps(const std::string& name, const Shape& shape, bool channels_first,
                        bool indexed) {
  const auto bad = [&](const auto&... parts) {
    return BadSignature(name, " has shape ", shape, ", but ", parts...);
  };
  if (!shape.MayHaveRank(4)) {
    return bad("must have rank 4: ", channels_first ? "[B, C, H, W]" : "[B, H, W, C]");
  }
  const MapShape maps = MapShape::Of(shape, channels_first);
  if (Max(maps.height, maps.width) > kMaxMapSide) {
    return bad("its height and width must be at most ", kMaxMapSide);
  }
  if (indexed && maps.height * maps.width > kMaxIndexedPixels) {
    return bad("its height times its width must be at most ", kMaxIndexedPixels);
  }
  return {};
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATOR_MAP_SHAPE_H_
