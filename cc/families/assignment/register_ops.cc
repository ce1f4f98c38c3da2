#include "cc/tensorflow/shape_function.h"

namespace tf_roi {
namespace {

TF_ROI_REGISTER_OP("TfRoi>LinearAssignment")
    .Input("costs: T")
    .Input("row_counts: Trow_counts")
    .Input("column_counts: Tcolumn_counts")
    .Attr("T: {float, double}")
    .Attr("Trow_counts: list({int32, int64}) >= 0")
    .Attr("Tcolumn_counts: list({int32, int64}) >= 0")
    .Attr("Tindex: {int32, int64}")
    .Attr("maximize: bool")
    .Attr("max_cost: string")
    .Output("columns: Tindex")
    .Output("rows: Tindex");

}  // namespace
}  // namespace tf_roi
