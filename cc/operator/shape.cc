#include "cc/operator/shape.h"

namespace tf_roi {

bool MergeDim(int64_t* dim, int64_t other) {
  if (*dim == kUnknown) *dim = other;
  return other == kUnknown || other == *dim;
}

bool Shape::Merge(const Shape& other) {
  if (!other.has_rank()) return true;
  if (!MayHaveRank(other.rank())) return false;
  std::vector<int64_t> merged = other.dims();
  for (int axis = 0; axis < other.rank(); ++axis) {
    if (!MergeDim(&merged[axis], (*this)[axis])) return false;
  }
  dims_ = std::move(merged);
  return true;
}

int64_t Shape::CountValues() const {
  uint64_t values = 1;  // Unsigned, since the dimensions before a 0 may overflow.
  for (const int64_t dim : dims()) values *= dim;
  return values;
}

Shape Shape::WithEnd(int count, const std::vector<int64_t>& end) const {
  if (!has_rank()) return {};
  std::vector<int64_t> changed(dims().begin(), dims().end() - count);
  changed.insert(changed.end(), end.begin(), end.end());
  return Shape(std::move(changed));
}

Status TooLarge(const Shape& result) {
  return Error(Status::kOutOfMemory, "a result of shape ", result, " is too large");
}

Status CheckAddressable(const Shape& shape) {
  int64_t bytes = sizeof(double);
  for (const int64_t dim : shape.dims()) {
    // Zeros are left out, since the strides of an empty tensor must not overflow either.
    if (dim != 0 && __builtin_mul_overflow(bytes, dim, &bytes)) return TooLarge(shape);
  }
  return {};
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  if (!shape.has_rank()) return out << "<unknown>";
  out << '[';
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axis > 0) out << ", ";
    if (shape[axis] == kUnknown) {
      out << "None";
    } else {
      out << shape[axis];
    }
  }
  return out << ']';
}

}  // namespace tf_roi
