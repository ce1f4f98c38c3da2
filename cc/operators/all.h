// The list of ops, stated once for every device.
#ifndef TF_ROI_CC_OPERATORS_ALL_H_
#define TF_ROI_CC_OPERATORS_ALL_H_

#include <optional>
#include <string_view>
#include <vector>

#include "cc/operators/box_coder.h"
#include "cc/operators/max_pool.h"
#include "cc/operators/roi_align.h"
#include "cc/operators/roi_pool.h"

namespace tf_roi {

// Calls `visit(op name, operator)`.
template <typename Visit>
void ForEachOperator(Visit&& visit) {
  visit("TfRoi>RoiAlign", AlignOperator<Pass::kForward>());
  visit("TfRoi>RoiAlignWinners", AlignOperator<Pass::kWinners>());
  visit("TfRoi>RoiAlignGrad", AlignOperator<Pass::kBackward>());
  visit("TfRoi>RoiAlignBoxGrad", AlignOperator<Pass::kBoxes>());
  visit("TfRoi>RoiPool", RoiPoolOperator<Pass::kForward>());
  visit("TfRoi>RoiPoolWithArgmax", RoiPoolOperator<Pass::kWinners>());
  visit("TfRoi>RoiPoolGrad", RoiPoolOperator<Pass::kBackward>());
  visit("TfRoi>EncodeBoxes", CoderOperator<false>());
  visit("TfRoi>DecodeBoxes", CoderOperator<true>());
  visit("TfRoi>MaxPoolWithMask", PoolOperator<Pass::kWinners>());
  visit("TfRoi>MaxPoolGrad", PoolOperator<Pass::kBackward>());
  visit("TfRoi>MaxPoolGradGrad", PoolOperator<Pass::kForward>());
  visit("TfRoi>MaxUnpool", UnpoolOperator());
  visit("TfRoi>MaxUnpoolGrad", UnpoolGradientOperator());
}

// For a caller that has allocated the outputs itself, with `output_shapes`.
template <typename Backend>
Status RunByName(std::string_view name, const Attributes& attributes, const Call& call,
                 const std::vector<Shape>& output_shapes, const Backend& backend) {
  const auto run = [&](auto& op) -> Status {
    std::vector<Shape> inferred;
    TF_ROI_RETURN_IF_ERROR(op.Configure(attributes));
    TF_ROI_RETURN_IF_ERROR(op.Infer(call.shapes, &inferred));
    if (inferred != output_shapes) return BadSignature(name, " has outputs of the wrong shapes");
    return op.Run(call, backend);
  };
  std::optional<Status> status;
  ForEachOperator([&](std::string_view known, auto op) {
    if (known == name) status = run(op);
  });
  return status ? *status : BadSignature("there is no op named ", name);
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATORS_ALL_H_
