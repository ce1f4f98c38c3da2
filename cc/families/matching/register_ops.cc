#include "cc/tensorflow/shape_function.h"

namespace tf_roi {
namespace {

TF_ROI_REGISTER_OP("TfRoi>MatchBoxes")
    .Input("anchors: T")
    .Input("boxes: T")
    .Input("anchors_per_image: Tanchor_counts")
    .Input("boxes_per_image: Tcounts")
    .Attr("T: {float, double}")
    .Attr("Tanchor_counts: list({int32, int64}) >= 0")
    .Attr("Tcounts: list({int32, int64}) >= 0")
    .Attr("Tindex: {int32, int64}")
    .Attr("box_format: string")
    .Attr("thresholds: list(string)")
    .Attr("keep_best: bool")
    .Output("indices: Tindex")
    .Output("states: Tindex")
    .Output("ious: T");

TF_ROI_REGISTER_OP("TfRoi>SampleMatches")
    .Input("states: Tstates")
    .Input("seed: Tseed")
    .Attr("Tstates: {int32, int64}")
    .Attr("Tseed: {int32, int64}")
    .Attr("count: int")
    .Attr("most_objects: int")
    .Output("indices: int64")
    .Output("drawn_states: int64")
    .Output("counts: int64");

}  // namespace
}  // namespace tf_roi
