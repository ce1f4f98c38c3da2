#include "cc/tensorflow/shape_function.h"

namespace tf_roi {
namespace {

#define TF_ROI_CODER_ARGUMENTS              \
  Input("anchors: T")                       \
      .Input("variance: num_variances * T") \
      .Attr("T: {float, double}")           \
      .Attr("num_variances: int >= 0")      \
      .Attr("box_format: string")           \
      .Attr("pairwise: bool")               \
      .Attr("pixel_offset: int")            \
      .Attr("anchor_frame: bool = false")   \
      .Attr("swap_edges: bool = false")

TF_ROI_REGISTER_OP("TfRoi>EncodeBoxes")
    .Input("boxes: T")
    .TF_ROI_CODER_ARGUMENTS.Output("deltas: T");

TF_ROI_REGISTER_OP("TfRoi>DecodeBoxes")
    .Input("deltas: T")
    .TF_ROI_CODER_ARGUMENTS.Attr("max_log_scale: string")
    .Output("boxes: T");

}  // namespace
}  // namespace tf_roi
