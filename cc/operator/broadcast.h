// The shapes of ops that pair the rows of two inputs of boxes: row by row, or each with each.
#ifndef TF_ROI_CC_OPERATOR_BROADCAST_H_
#define TF_ROI_CC_OPERATOR_BROADCAST_H_

#include <optional>
#include <vector>

#include "cc/core/broadcast.h"
#include "cc/operator/box_formats.h"
#include "cc/operator/shape.h"

namespace tf_roi {

// [..., columns], or nothing if the leading dimensions do not broadcast.
std::optional<Shape> BroadcastRows(const Shape& a, const Shape& b, int columns);

struct Pairing {
  const char* names[2];
  bool pairwise;
  BoxFormat format = {};

  // Checks the first two inputs, and gives the shape of their pairs: [..., columns].
  Status Infer(const std::vector<Shape>& inputs, Shape* pairs) const;

  // Only after Infer has passed. A third input goes with the second.
  Status Plan(const std::vector<Shape>& inputs, BoxBroadcast* plan) const;

 private:
  // The shapes with the dimensions of 1 that make pairing each with each a broadcast.
  std::vector<Shape> Spaced(const std::vector<Shape>& inputs) const;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATOR_BROADCAST_H_
