#include <vector>

#include "cc/families/overlap/formulas.h"
#include "cc/operator/broadcast.h"
#include "cc/operator/operator.h"

namespace tf_roi {
namespace {

Status ReadOverlapSettings(const Attributes& attributes, OverlapSettings* settings) {
  TF_ROI_RETURN_IF_ERROR(attributes.IsType("T", "double", &settings->is_float64));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("box_format", &settings->format));
  switch (settings->format.kind) {
    case BoxFormat::kRotated:
      return attributes.GetChoice("mode", {"iou", "ioa", "ios"}, &settings->mode);
    case BoxFormat::kVolume:
      return attributes.GetChoice("mode", {"iou", "ioa", "ios", "giou"}, &settings->mode);
    default:
      return attributes.GetChoice("mode", {"iou", "ioa", "ios", "giou", "diou", "ciou"},
                                  &settings->mode);
  }
}

class OverlapOperatorBase : public Operator {
 public:
  Status Configure(const Attributes& attributes) override {
    TF_ROI_RETURN_IF_ERROR(attributes.Get("pairwise", &pairing_.pairwise));
    TF_ROI_RETURN_IF_ERROR(attributes.Get("box_format", &pairing_.format));
    return ReadOverlapSettings(attributes, &settings_);
  }

 protected:
  Pairing pairing_{{"boxes", "others"}, true};
  OverlapSettings settings_;
};

class OverlapOperator : public OverlapOperatorBase {
 public:
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override {
    Shape pairs;
    TF_ROI_RETURN_IF_ERROR(pairing_.Infer(inputs, &pairs));
    *outputs = {pairs.WithEnd(1, {})};
    return {};
  }

  Status Run(const Call& call, Backend backend) const override {
    OverlapProblem problem{settings_, {}, {call.inputs[0], call.inputs[1]}, call.outputs[0]};
    TF_ROI_RETURN_IF_ERROR(pairing_.Plan(call.shapes, &problem.pairs));
    return RunKernel(Pass::kForward, problem, backend);
  }
};

// Takes both inputs and the overlaps' gradient. Its results are not summed over what was broadcast.
class OverlapGradientOperator : public OverlapOperatorBase {
 public:
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override {
    Shape pairs;
    TF_ROI_RETURN_IF_ERROR(pairing_.Infer(inputs, &pairs));
    Shape overlaps = pairs.WithEnd(1, {});
    if (!overlaps.Merge(inputs[2]) ||
        (pairing_.pairwise && overlaps.has_rank() && overlaps.rank() < 2)) {
      return BadSignature("the gradient has shape ", inputs[2],
                          ", but must be shaped like the overlaps: ", overlaps);
    }
    const int64_t columns = settings_.format.columns();
    if (pairing_.pairwise) {
      *outputs = {overlaps.WithEnd(1, {columns}), overlaps.WithEnd(2, {overlaps[-1], columns})};
    } else {
      outputs->assign(2, overlaps.WithEnd(0, {columns}));
    }
    return {};
  }

  Status Run(const Call& call, Backend backend) const override {
    OverlapGradientProblem problem{settings_,      {},
                                   {1, 1},         {call.inputs[0], call.inputs[1]},
                                   call.inputs[2], {call.outputs[0], call.outputs[1]}};
    std::vector<Shape> lists = {call.shapes[0], call.shapes[1]};
    for (int side = 0; pairing_.pairwise && side < 2; ++side) {
      problem.lengths[side] = lists[side][-2];
      lists[side] = lists[side].WithEnd(2, {settings_.format.columns()});
    }
    Pairing row_by_row = pairing_;
    row_by_row.pairwise = false;
    TF_ROI_RETURN_IF_ERROR(row_by_row.Plan(lists, &problem.matrices));
    return RunKernel(Pass::kBackward, problem, backend);
  }
};

TF_ROI_REGISTER_OPERATOR("TfRoi>BoxIou", OverlapOperator());
TF_ROI_REGISTER_OPERATOR("TfRoi>BoxIouGrad", OverlapGradientOperator());

}  // namespace
}  // namespace tf_roi
