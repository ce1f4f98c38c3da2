#include "cc/ops/shape_function.h"

#include <vector>

#include "tensorflow/core/framework/shape_inference.h"

#include "cc/operators/all.h"
#include "cc/ops/attributes.h"
#include "cc/ops/status.h"

namespace tf_roi {
namespace {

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

inline ShapeHandle ToHandle(InferenceContext* context, const Shape& shape) {
  if (!shape.has_rank()) return context->UnknownShape();
  std::vector<tensorflow::shape_inference::DimensionHandle> dims;
  for (const int64_t dim : shape.dims()) dims.push_back(context->MakeDim(dim));
  return context->MakeShape(dims);
}

template <typename Operator>
absl::Status InferShapes(const char* name, InferenceContext* context) {
  const tensorflow::OpDef* definition;
  TF_RETURN_IF_ERROR(tensorflow::OpRegistry::Global()->LookUpOpDef(name, &definition));
  Attributes attributes;
  for (const auto& attribute : definition->attr()) {
    const tensorflow::AttrValue* value = context->GetAttr(attribute.name());
    if (value) attributes.Set(attribute.name(), ToTexts(*value));
  }
  Operator op;
  TF_RETURN_IF_ERROR(ToTensorFlow(op.Configure(attributes)));
  std::vector<Shape> inputs, outputs;
  for (int i = 0; i < context->num_inputs(); ++i) {
    ShapeHandle handle = context->input(i);
    if (i < op.shape_inputs()) TF_RETURN_IF_ERROR(context->MakeShapeFromShapeTensor(i, &handle));
    inputs.push_back(ToShape(handle));
  }
  TF_RETURN_IF_ERROR(ToTensorFlow(op.Infer(inputs, &outputs)));
  for (int i = 0; i < context->num_outputs(); ++i)
    context->set_output(i, ToHandle(context, outputs[i]));
  return absl::OkStatus();
}

}  // namespace

tensorflow::OpShapeInferenceFn ShapeFunction(std::string_view op_name) {
  tensorflow::OpShapeInferenceFn function;
  ForEachOperator([&](const char* name, auto op) {
    if (name != op_name) return;
    function = [name](InferenceContext* context) {
      return InferShapes<decltype(op)>(name, context);
    };
  });
  return function;
}

}  // namespace tf_roi
