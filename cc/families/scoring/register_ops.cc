#include "cc/tensorflow/shape_function.h"

namespace tf_roi {
namespace {

// Both are for the host. With masks, each list has a tensor for the detections and one for the
// truth.
TF_ROI_REGISTER_OP("TfRoi>JudgeDetections")
    .Input("boxes: double")
    .Input("labels: int64")
    .Input("scores: double")
    .Input("true_boxes: double")
    .Input("true_labels: int64")
    .Input("is_crowd: bool")
    .Input("areas: double")
    .Input("thresholds: double")
    .Input("area_ranges: double")
    .Input("texts: num_texts * uint8")
    .Input("lengths: num_texts * int64")
    .Input("pixels: num_texts * int64")
    .Attr("num_texts: int >= 0")
    .Attr("box_format: string")
    .Attr("max_per_class: int")
    .Output("judgements: int32")
    .Output("is_counted: bool")
    .Output("most_alike: int64");

TF_ROI_REGISTER_OP("TfRoi>PrecisionCurves")
    .Input("classes: int64")
    .Input("totals: int64")
    .Input("labels: int64")
    .Input("scores: double")
    .Input("judgements: int32")
    .Input("limits: int64")
    .Attr("threshold_count: int")
    .Output("precisions: double")
    .Output("recalls: double");

}  // namespace
}  // namespace tf_roi
