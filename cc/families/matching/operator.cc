#include <vector>

#include "cc/families/matching/problem.h"
#include "cc/operator/optional_input.h"

namespace tf_roi {
namespace {

class MatchOperator : public Operator {
 public:
  Status Configure(const Attributes& attributes) override {
    std::vector<double> thresholds;
    TF_ROI_RETURN_IF_ERROR(attributes.IsType("T", "double", &settings_.is_float64));
    TF_ROI_RETURN_IF_ERROR(attributes.IsType("Tindex", "int64", &writes_int64_));
    TF_ROI_RETURN_IF_ERROR(attributes.Get("box_format", &settings_.format));
    TF_ROI_RETURN_IF_ERROR(attributes.Get("keep_best", &settings_.keep_best));
    TF_ROI_RETURN_IF_ERROR(attributes.Get("thresholds", &thresholds));
    if (thresholds.size() != 2 ||
        !(0 <= thresholds[0] && thresholds[0] <= thresholds[1] && thresholds[1] <= 1)) {
      return BadSignature("thresholds must be (low, high), with 0 <= low <= high <= 1");
    }
    settings_.low = thresholds[0], settings_.high = thresholds[1];
    int next = 2;
    TF_ROI_RETURN_IF_ERROR(
        anchor_counts_.PlaceIndices("anchors_per_image", attributes, "Tanchor_counts", &next));
    return box_counts_.PlaceIndices("boxes_per_image", attributes, "Tcounts", &next);
  }

  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override {
    const Shape &anchors = inputs[0], &boxes = inputs[1];
    const int columns = settings_.format.columns();
    if (!anchors.MayHoldBoxes(columns) || !(anchors.MayHaveRank(2) || anchors.rank() == 3)) {
      return BadSignature("anchors has shape ", anchors, ", but must be [A, ", columns,
                          "] or [B, A, ", columns, "]", AdviseOnColumns(settings_.format, anchors));
    }
    if (!boxes.MayHoldBoxes(columns) || !boxes.MayHaveRank(3)) {
      return BadSignature("boxes has shape ", boxes, ", but must be [B, N, ", columns, "]",
                          boxes.rank() == 2 ? ". For one image, pass boxes[None]" : "",
                          AdviseOnColumns(settings_.format, boxes));
    }
    int64_t images = boxes[0];
    if (anchors.rank() == 3 && !MergeDim(&images, anchors[0])) {
      return BadSignature("anchors has shape ", anchors, " and boxes has shape ", boxes,
                          ", but their batch sizes must agree");
    }
    if (boxes[1] > INT32_MAX) {
      return BadSignature("boxes has shape ", boxes, ", but one image may have at most ",
                          INT32_MAX);
    }
    TF_ROI_RETURN_IF_ERROR(anchor_counts_.MergeCounts("anchors_per_image", inputs, &images));
    TF_ROI_RETURN_IF_ERROR(box_counts_.MergeCounts("boxes_per_image", inputs, &images));
    outputs->assign(3, Shape({images, anchors[-2]}));
    return {};
  }

  Status CheckTrueSizes(const Call& call) const override {
    TF_ROI_RETURN_IF_ERROR(
        anchor_counts_.CheckCounts("anchors_per_image", call, call.shapes[0][-2]));
    return box_counts_.CheckCounts("boxes_per_image", call, call.shapes[1][1]);
  }

  Status Run(const Call& call, Backend backend) const override {
    const int64_t images = call.shapes[1][0];
    const int columns = settings_.format.columns();
    const MatchProblem problem{
        settings_,
        {call.inputs[0], images, call.shapes[0][-2], anchor_counts_.In(call), columns},
        call.shapes[0].rank() == 2,
        {call.inputs[1], images, call.shapes[1][1], box_counts_.In(call), columns},
        {call.outputs[0], writes_int64_},
        {call.outputs[1], writes_int64_},
        call.outputs[2]};
    return RunKernel(Pass::kForward, problem, backend);
  }

 private:
  MatchSettings settings_;
  bool writes_int64_;
  OptionalInput anchor_counts_;
  OptionalInput box_counts_;
};

TF_ROI_REGISTER_OPERATOR("TfRoi>MatchBoxes", MatchOperator());

}  // namespace
}  // namespace tf_roi
