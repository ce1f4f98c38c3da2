// Converts between TensorFlow's shapes at trace time and the core's.
#ifndef TF_ROI_CC_OPS_SHAPES_H_
#define TF_ROI_CC_OPS_SHAPES_H_

#include <vector>

#include "tensorflow/core/framework/shape_inference.h"

#include "cc/core/shape.h"

namespace tf_roi {

using tensorflow::shape_inference::InferenceContext;
using tensorflow::shape_inference::ShapeHandle;

inline Shape ToShape(ShapeHandle handle) {
  if (!InferenceContext::RankKnown(handle)) return {};
  std::vector<int64_t> dims;
  for (int axis = 0; axis < InferenceContext::Rank(handle); ++axis) {
    dims.push_back(InferenceContext::Value(InferenceContext::DimKnownRank(handle, axis)));
  }
  return Shape(std::move(dims));
}

// Gives every output the same shape.
inline absl::Status SetOutputs(InferenceContext* context, const Shape& shape) {
  ShapeHandle handle = context->UnknownShape();
  if (shape.has_rank()) {
    std::vector<tensorflow::shape_inference::DimensionHandle> dims;
    for (const int64_t dim : shape.dims()) dims.push_back(context->MakeDim(dim));
    handle = context->MakeShape(dims);
  }
  for (int i = 0; i < context->num_outputs(); ++i) context->set_output(i, handle);
  return absl::OkStatus();
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPS_SHAPES_H_
