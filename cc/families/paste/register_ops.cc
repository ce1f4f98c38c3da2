#include "cc/tensorflow/shape_function.h"

namespace tf_roi {
namespace {

#define TF_ROI_PASTE_ARGUMENTS                    \
  Input("boxes: T")                               \
      .Input("boxes_per_image: Tcounts")          \
      .Attr("T: {float, double}")                 \
      .Attr("Tcounts: list({int32, int64}) >= 0") \
      .Attr("box_format: string")

// Without a threshold it is linear in the masks. It and PasteMasksGrad are then each other's
// gradient.
TF_ROI_REGISTER_OP("TfRoi>PasteMasks")
    .Input("image_size: int64")
    .Input("masks: T")
    .TF_ROI_PASTE_ARGUMENTS.Attr("threshold: list(string)")
    .Attr("Tplanes: {bool, float, double}")
    .Output("planes: Tplanes");

TF_ROI_REGISTER_OP("TfRoi>PasteMasksGrad")
    .Input("mask_size: int64")
    .Input("planes_gradient: T")
    .TF_ROI_PASTE_ARGUMENTS.Output("masks_gradient: T");

// These two are for the host. MaskTexts, in encoding.h, describes their results.
TF_ROI_REGISTER_OP("TfRoi>EncodeMasks")
    .Input("sizes: int64")
    .Input("masks: T")
    .TF_ROI_PASTE_ARGUMENTS.Attr("threshold: list(string)")
    .Output("text: uint8")
    .Output("lengths: int64");

TF_ROI_REGISTER_OP("TfRoi>EncodeBitmaps")
    .Input("sizes: int64")
    .Input("bitmaps: uint8")
    .Output("text: uint8")
    .Output("lengths: int64");

}  // namespace
}  // namespace tf_roi
