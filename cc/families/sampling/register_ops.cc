#include "cc/tensorflow/shape_function.h"

namespace tf_roi {
namespace {

// With weights, these are deformable attention, and `shapes` ends with the sides of each level.
// Without, the values are maps and the points a grid.
#define TF_ROI_SAMPLE_ARGUMENTS                   \
  Input("points: Tpoints")                        \
      .Input("weights: num_weights * Tpoints")    \
      .Attr("T: {half, bfloat16, float, double}") \
      .Attr("Tpoints: {float, double}")           \
      .Attr("num_shapes: int >= 0")               \
      .Attr("num_weights: int >= 0")              \
      .Attr("points_per_level: list(int)")        \
      .Attr("mode: string")                       \
      .Attr("padding_mode: string")               \
      .Attr("units: string")                      \
      .Attr("align_corners: bool")                \
      .Attr("channels_first: bool")

TF_ROI_REGISTER_OP("TfRoi>Sample")
    .Input("shapes: num_shapes * int64")
    .Input("values: T")
    .TF_ROI_SAMPLE_ARGUMENTS.Output("sums: T");

// Its first shape is that of the values.
TF_ROI_REGISTER_OP("TfRoi>SampleGrad")
    .Input("shapes: num_shapes * int64")
    .TF_ROI_SAMPLE_ARGUMENTS.Input("gradient: T")
    .Output("values: T");

TF_ROI_REGISTER_OP("TfRoi>SamplePointGrad")
    .Input("shapes: num_shapes * int64")
    .Input("values: T")
    .TF_ROI_SAMPLE_ARGUMENTS.Input("gradient: T")
    .Output("points_gradient: Tpoints")
    .Output("weights_gradient: num_weights * Tpoints");

}  // namespace
}  // namespace tf_roi
