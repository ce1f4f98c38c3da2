#include "cc/ops/region_op.h"

#include "cc/ops/attributes.h"
#include "cc/ops/shapes.h"

namespace tf_roi {

absl::Status InferRegionShapes(Pass pass, InferenceContext* context) {
  RegionSettings settings;
  RegionInputs inputs;
  TF_RETURN_IF_ERROR(ReadRegionSettings(*context, &settings));
  TF_RETURN_IF_ERROR(ReadRegionInputs(*context, pass, &inputs));

  std::vector<Shape> shapes;
  for (int i = 0; i < context->num_inputs(); ++i) {
    ShapeHandle handle = context->input(i);
    if (pass == Pass::kBackward && i < inputs.num_levels) {
      TF_RETURN_IF_ERROR(context->MakeShapeFromShapeTensor(i, &handle));
      context->set_output(i, handle);
    }
    shapes.push_back(ToShape(handle));
  }
  RegionSignature signature;
  TF_RETURN_IF_ERROR(ToTensorFlow(CheckRegionShapes(settings, inputs.Name(std::move(shapes)), &signature)));
  return pass == Pass::kBackward ? absl::OkStatus() : SetOutputs(context, signature.crops);
}

}  // namespace tf_roi
