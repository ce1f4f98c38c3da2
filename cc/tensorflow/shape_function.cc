#include "cc/tensorflow/shape_function.h"

#include <vector>

#include "tensorflow/core/framework/shape_inference.h"

#include "cc/operator/operator.h"
#include "cc/tensorflow/attributes.h"
#include "cc/tensorflow/status.h"

namespace tf_roi {
namespace {

using tensorflow::shape_inference::InferenceContext;
using tensorflow::shape_inference::ShapeHandle;

Shape ToShape(ShapeHandle handle) {
  if (!InferenceContext::RankKnown(handle)) return {};
  std::vector<int64_t> dims;
  for (int axis = 0; axis < InferenceContext::Rank(handle); ++axis) {
    dims.push_back(InferenceContext::Value(InferenceContext::DimKnownRank(handle, axis)));
  }
  return Shape(std::move(dims));
}

ShapeHandle ToHandle(InferenceContext* context, const Shape& shape) {
  if (!shape.has_rank()) return context->UnknownShape();
  std::vector<tensorflow::shape_inference::DimensionHandle> dims;
  for (const int64_t dim : shape.dims()) dims.push_back(context->MakeDim(dim));
  return context->MakeShape(dims);
}

absl::Status InferShapes(const char* name, InferenceContext* context) {
  const tensorflow::OpDef* definition;
  TF_RETURN_IF_ERROR(tensorflow::OpRegistry::Global()->LookUpOpDef(name, &definition));
  Attributes attributes;
  for (const auto& attribute : definition->attr()) {
    const tensorflow::AttrValue* value = context->GetAttr(attribute.name());
    if (value) attributes.Set(attribute.name(), ToTexts(*value));
  }
  std::unique_ptr<Operator> op;
  TF_RETURN_IF_ERROR(ToTensorFlow(MakeOperator(name, attributes, &op)));
  std::vector<Shape> inputs, outputs;
  for (int i = 0; i < context->num_inputs(); ++i) {
    ShapeHandle handle = context->input(i);
    if (i < op->shape_inputs()) TF_RETURN_IF_ERROR(context->MakeShapeFromShapeTensor(i, &handle));
    inputs.push_back(ToShape(handle));
  }
  TF_RETURN_IF_ERROR(ToTensorFlow(op->Infer(inputs, &outputs)));
  for (int i = 0; i < context->num_outputs(); ++i)
    context->set_output(i, ToHandle(context, outputs[i]));
  return absl::OkStatus();
}

}  // namespace

tensorflow::OpShapeInferenceFn ShapeFunction(const char* op_name) {
  return [op_name](InferenceContext* context) { return InferShapes(op_name, context); };
}

}  // namespace tf_roi
