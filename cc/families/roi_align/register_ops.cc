#include "cc/tensorflow/region_op.h"
#include "cc/tensorflow/shape_function.h"

namespace tf_roi {
namespace {

// `mosaic` is how models of release 0.2 have position-sensitive bins: see BinSource::kOwnPart.
#define TF_ROI_ALIGN_ARGUMENTS                        \
  TF_ROI_REGION_ARGUMENTS.Attr("sampling_ratio: int") \
      .Attr("aligned: bool")                          \
      .Attr("mode: string")                           \
      .Attr("garden_offset: list(string) = []")       \
      .Attr("mosaic: bool = false")                   \
      .Attr("position_sensitive: bool = false")

// Linear in the features in a mode that is a mean, or when given winners. It and RoiAlignGrad are
// then each other's gradient.
TF_ROI_REGISTER_OP("TfRoi>RoiAlign")
    .Input("features: num_levels * T")
    .TF_ROI_ALIGN_ARGUMENTS.Output("crops: T");

// The mean alone, of maps that need no float copy. T must be float.
TF_ROI_REGISTER_OP("TfRoi>RoiAlignBytes")
    .Input("features: num_levels * Tbytes")
    .TF_ROI_ALIGN_ARGUMENTS.Attr("Tbytes: {uint8, bool}")
    .Output("crops: T");

// What wins each maximum. It is an op of its own so that inference does not pay for it.
TF_ROI_REGISTER_OP("TfRoi>RoiAlignWinners")
    .Input("features: num_levels * T")
    .TF_ROI_ALIGN_ARGUMENTS.Output("found: int64");

TF_ROI_REGISTER_OP("TfRoi>RoiAlignGrad")
    .Input("feature_shapes: num_levels * int64")
    .TF_ROI_ALIGN_ARGUMENTS.Input("crops_gradient: T")
    .Output("features_gradient: num_levels * T");

// With the sample counts and the winners held fixed.
TF_ROI_REGISTER_OP("TfRoi>RoiAlignBoxGrad")
    .Input("features: num_levels * T")
    .TF_ROI_ALIGN_ARGUMENTS.Input("crops_gradient: T")
    .Output("boxes_gradient: Tboxes");

}  // namespace
}  // namespace tf_roi
