// A shape that may be partly unknown, so that one set of checks serves tracing and running.
#ifndef TF_ROI_CC_OPERATOR_SHAPE_H_
#define TF_ROI_CC_OPERATOR_SHAPE_H_

#include <cstdint>
#include <optional>
#include <ostream>
#include <vector>

#include "cc/core/status.h"

namespace tf_roi {

constexpr int64_t kUnknown = -1;

class Shape {
 public:
  Shape() = default;  // Of unknown rank.
  explicit Shape(std::vector<int64_t> dims) : dims_(std::move(dims)) {}

  bool has_rank() const { return dims_.has_value(); }
  int rank() const { return has_rank() ? static_cast<int>(dims_->size()) : kUnknown; }
  const std::vector<int64_t>& dims() const { return *dims_; }

  // A negative axis counts from the end.
  int64_t operator[](int axis) const {
    return has_rank() ? dims()[axis < 0 ? axis + rank() : axis] : kUnknown;
  }

  bool operator==(const Shape& other) const { return dims_ == other.dims_; }

  bool MayHaveRank(int wanted) const { return !has_rank() || rank() == wanted; }

  // Whether it can be [..., columns].
  bool MayHoldBoxes(int columns) const {
    return !has_rank() || (rank() > 0 && (dims().back() == columns || dims().back() == kUnknown));
  }

  // For known dimensions whose product fits, or is 0.
  int64_t CountValues() const;

  // With `end` in place of its last `count` dimensions. An unknown rank stays unknown.
  Shape WithEnd(int count, const std::vector<int64_t>& end) const;

  // Takes over what `other` knows. False, with nothing changed, if the two cannot be equal.
  bool Merge(const Shape& other);

 private:
  std::optional<std::vector<int64_t>> dims_;
};

// Like Shape::Merge, for one dimension.
bool MergeDim(int64_t* dim, int64_t other);

// Whether the byte count of a fully known result fits in 64 bits, for any element type.
Status CheckAddressable(const Shape& shape);
Status TooLarge(const Shape& result);

std::ostream& operator<<(std::ostream& out, const Shape& shape);

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATOR_SHAPE_H_
