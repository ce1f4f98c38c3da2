// Reasons about dimensions that depend on data, which XLA pads to a bound. It knows no operator,
// and finds out how dimensions relate by asking shape inference.
#ifndef TF_ROI_CC_XLA_DYNAMIC_DIMS_H_
#define TF_ROI_CC_XLA_DYNAMIC_DIMS_H_

#include <vector>

#include "cc/operator/operator.h"

namespace tf_roi {

struct DynamicDim {
  int input;
  int axis;
};

class DynamicDims {
 public:
  // `shapes` has each of `dims` at its bound.
  DynamicDims(const Operator& op, std::vector<Shape> shapes, std::vector<DynamicDim> dims)
      : op_(op), shapes_(std::move(shapes)), dims_(std::move(dims)) {
    for (size_t dim = 0; dim < dims_.size(); ++dim) FitToStaticDims(dim);
    for (size_t pass = 0; pass < dims_.size(); ++pass) {
      for (size_t a = 0; a < dims_.size(); ++a) {
        for (size_t b = 0; b < dims_.size(); ++b) {
          if (a != b && Length(a) < Length(b) && !Fits({{a, kMarker}, {b, kMarker + 1}})) {
            Set(&shapes_, a, Length(b));
          }
        }
      }
    }
  }

  // With one length for the dimensions that must agree, even if their bounds differ.
  const std::vector<Shape>& shapes() const { return shapes_; }
  int64_t Length(size_t dim) const { return shapes_[dims_[dim].input][dims_[dim].axis]; }

  // Whether a true size of 1 would be broadcast against another dimension.
  bool Broadcasts(size_t dim) const {
    std::vector<Shape> inputs = shapes_, usual, with_one;
    Set(&inputs, dim, 1);
    return Length(dim) > 1 && op_.Infer(shapes_, &usual).ok() &&
           op_.Infer(inputs, &with_one).ok() && usual == with_one;
  }

  // The results' dimensions that take the size of `dim`. None if a static dimension has pinned it.
  std::vector<DynamicDim> Heirs(size_t dim) const {
    std::vector<Shape> outputs;
    std::vector<DynamicDim> heirs;
    if (!Fits({{dim, kMarker}}, &outputs)) return heirs;
    for (int output = 0; output < static_cast<int>(outputs.size()); ++output) {
      for (int axis = 0; axis < outputs[output].rank(); ++axis) {
        if (outputs[output][axis] == kMarker) heirs.push_back({output, axis});
      }
    }
    return heirs;
  }

 private:
  static constexpr int64_t kMarker = 1'000'003;  // A length that nothing else has.

  void Set(std::vector<Shape>* shapes, size_t dim, int64_t length) const {
    std::vector<int64_t> dims = (*shapes)[dims_[dim].input].dims();
    dims[dims_[dim].axis] = length;
    (*shapes)[dims_[dim].input] = Shape(dims);
  }

  // Whether the op takes these lengths, with the other dynamic ones unknown.
  bool Fits(const std::vector<std::pair<size_t, int64_t>>& lengths,
            std::vector<Shape>* outputs = nullptr) const {
    std::vector<Shape> inputs = shapes_, unused;
    for (size_t dim = 0; dim < dims_.size(); ++dim) Set(&inputs, dim, kUnknown);
    for (const auto& [dim, length] : lengths) Set(&inputs, dim, length);
    return op_.Infer(inputs, outputs ? outputs : &unused).ok();
  }

  void FitToStaticDims(size_t dim) {
    if (Fits({{dim, Length(dim)}})) return;
    int64_t longest = kUnknown;
    for (const Shape& shape : shapes_) {
      for (const int64_t length : shape.dims()) {
        if (length > longest && Fits({{dim, length}})) longest = length;
      }
    }
    if (longest != kUnknown) Set(&shapes_, dim, longest);
  }

  const Operator& op_;
  std::vector<Shape> shapes_;
  const std::vector<DynamicDim> dims_;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_XLA_DYNAMIC_DIMS_H_
