// Where a region op's inputs are, given which optional ones it has.
#ifndef TF_ROI_CC_OPS_REGION_INPUTS_H_
#define TF_ROI_CC_OPS_REGION_INPUTS_H_

#include <optional>
#include <vector>

#include "cc/core/region_signature.h"

namespace tf_roi {

// Positions among the op's inputs. The maps, or their shapes, come first.
struct RegionInputs {
  int num_levels = 0;
  int boxes = 0;
  std::optional<int> box_indices;
  std::optional<int> boxes_per_image;
  std::optional<int> levels;
  std::optional<int> winners;
  std::optional<int> crops_gradient;

  RegionShapes Name(std::vector<Shape> shapes) const {
    const auto take = [&shapes](std::optional<int> position) {
      return position ? std::optional(std::move(shapes[*position])) : std::nullopt;
    };
    return {{shapes.begin(), shapes.begin() + num_levels},
            *take(boxes),
            take(box_indices),
            take(boxes_per_image),
            take(levels),
            take(winners),
            take(crops_gradient)};
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPS_REGION_INPUTS_H_
