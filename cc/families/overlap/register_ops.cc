#include "cc/tensorflow/shape_function.h"

namespace tf_roi {
namespace {

#define TF_ROI_OVERLAP_ARGUMENTS  \
  Input("boxes: T")               \
      .Input("others: T")         \
      .Attr("T: {float, double}") \
      .Attr("box_format: string") \
      .Attr("mode: string")

TF_ROI_REGISTER_OP("TfRoi>BoxIou")
    .TF_ROI_OVERLAP_ARGUMENTS.Attr("pairwise: bool")
    .Output("overlaps: T");

// The results have the leading dimensions of the overlaps.
TF_ROI_REGISTER_OP("TfRoi>BoxIouGrad")
    .TF_ROI_OVERLAP_ARGUMENTS.Input("overlaps_gradient: T")
    .Attr("pairwise: bool = true")
    .Output("boxes_gradient: T")
    .Output("others_gradient: T");

}  // namespace
}  // namespace tf_roi
