#include "cc/ops/attributes.h"
#include "cc/ops/region_op.h"

namespace tf_roi {
namespace {

template <Pass kPass>
absl::Status InferShapes(tensorflow::shape_inference::InferenceContext* context) {
  AlignSettings settings;
  TF_RETURN_IF_ERROR(ReadSettings(*context, kPass, &settings));
  return InferRegionShapes(kPass, context);
}

#define TF_ROI_ALIGN_ARGUMENTS \
  TF_ROI_REGION_ARGUMENTS.Attr("sampling_ratio: int").Attr("aligned: bool").Attr("mode: string")

// Linear in the features in avg mode, or when given winners. It and RoiAlignGrad are then each
// other's gradient.
REGISTER_OP("TfRoi>RoiAlign")
    .Input("features: num_levels * T")
    .TF_ROI_ALIGN_ARGUMENTS.Output("crops: T")
    .SetShapeFn(InferShapes<Pass::kForward>);

// What wins each maximum. It is an op of its own so that inference does not pay for it.
REGISTER_OP("TfRoi>RoiAlignWinners")
    .Input("features: num_levels * T")
    .TF_ROI_ALIGN_ARGUMENTS.Output("found: int64")
    .SetShapeFn(InferShapes<Pass::kWinners>);

REGISTER_OP("TfRoi>RoiAlignGrad")
    .Input("feature_shapes: num_levels * int64")
    .TF_ROI_ALIGN_ARGUMENTS.Input("crops_gradient: T")
    .Output("features_gradient: num_levels * T")
    .SetShapeFn(InferShapes<Pass::kBackward>);

}  // namespace
}  // namespace tf_roi
