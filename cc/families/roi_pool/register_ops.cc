#include "cc/tensorflow/region_op.h"
#include "cc/tensorflow/shape_function.h"

namespace tf_roi {
namespace {

// Given winners, it is linear in the features. It and RoiPoolGrad are then each other's gradient.
TF_ROI_REGISTER_OP("TfRoi>RoiPool")
    .Input("features: num_levels * T")
    .TF_ROI_REGION_ARGUMENTS.Output("crops: T");

TF_ROI_REGISTER_OP("TfRoi>RoiPoolWithArgmax")
    .Input("features: num_levels * T")
    .TF_ROI_REGION_ARGUMENTS.Output("crops: T")
    .Output("argmax: int64");

TF_ROI_REGISTER_OP("TfRoi>RoiPoolGrad")
    .Input("feature_shapes: num_levels * int64")
    .TF_ROI_REGION_ARGUMENTS.Input("crops_gradient: T")
    .Output("features_gradient: num_levels * T");

}  // namespace
}  // namespace tf_roi
