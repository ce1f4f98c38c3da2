#include "cc/tensorflow/shape_function.h"

namespace tf_roi {
namespace {

#define TF_ROI_INDEXED_ATTRIBUTES            \
  Attr("T: {half, bfloat16, float, double}") \
      .Attr("Tindex: {int32, int64}")        \
      .Attr("channels_first: bool")

// An empty padding_size is TensorFlow's "same".
#define TF_ROI_POOL_ATTRIBUTES                           \
  TF_ROI_INDEXED_ATTRIBUTES.Attr("pool_size: list(int)") \
      .Attr("strides: list(int)")                        \
      .Attr("padding_size: list(int)")                   \
      .Attr("ceil_mode: bool")

TF_ROI_REGISTER_OP("TfRoi>MaxPoolWithMask")
    .Input("inputs: T")
    .TF_ROI_POOL_ATTRIBUTES.Output("values: T")
    .Output("indices: Tindex");

// Adds each value to the pixel that it names. This and the next are each other's gradient.
TF_ROI_REGISTER_OP("TfRoi>MaxPoolGrad")
    .Input("input_shape: int64")
    .Input("values: T")
    .Input("indices: Tindex")
    .TF_ROI_POOL_ATTRIBUTES.Output("maps: T");

TF_ROI_REGISTER_OP("TfRoi>MaxPoolGradGrad")
    .Input("maps: T")
    .Input("indices: Tindex")
    .TF_ROI_POOL_ATTRIBUTES.Output("values: T");

// Likewise these two.
TF_ROI_REGISTER_OP("TfRoi>MaxUnpool")
    .Input("output_size: int64")
    .Input("values: T")
    .Input("indices: Tindex")
    .TF_ROI_INDEXED_ATTRIBUTES.Output("maps: T");

TF_ROI_REGISTER_OP("TfRoi>MaxUnpoolGrad")
    .Input("maps: T")
    .Input("indices: Tindex")
    .TF_ROI_INDEXED_ATTRIBUTES.Output("values: T");

}  // namespace
}  // namespace tf_roi
