#include "cc/tensorflow/shape_function.h"

namespace tf_roi {
namespace {

#define TF_ROI_SUPPRESSION_ARGUMENTS                \
  Input("boxes: T")                                 \
      .Input("scores: T")                           \
      .Input("iou_threshold: T")                    \
      .Input("score_threshold: num_thresholds * T") \
      .Input("labels: Tlabels")                     \
      .Input("boxes_per_image: Tcounts")            \
      .Attr("T: {float, double}")                   \
      .Attr("num_thresholds: int >= 0")             \
      .Attr("Tlabels: list({int32, int64}) >= 0")   \
      .Attr("Tcounts: list({int32, int64}) >= 0")   \
      .Attr("Tindex: {int32, int64}")               \
      .Attr("box_format: string")                   \
      .Attr("across_classes: bool")                 \
      .Attr("max_detections: int")                  \
      .Attr("iou_mode: string = 'iou'")             \
      .Output("found_boxes: T")                     \
      .Output("found_scores: T")                    \
      .Output("found_labels: Tindex")               \
      .Output("indices: Tindex")                    \
      .Output("counts: Tindex")

TF_ROI_REGISTER_OP("TfRoi>NonMaxSuppression")
    .TF_ROI_SUPPRESSION_ARGUMENTS.Attr("sorts_corners: bool")
    .Attr("best_class_only: bool")
    .Attr("max_candidates: int")
    .Attr("max_per_class: int")
    .Attr("soft_sigma: string");

TF_ROI_REGISTER_OP("TfRoi>MergeBoxes")
    .TF_ROI_SUPPRESSION_ARGUMENTS.Attr("merge: string")
    .Output("groups: Tindex");

}  // namespace
}  // namespace tf_roi
