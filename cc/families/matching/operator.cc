#include <vector>

#include "cc/families/matching/draw.h"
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

class DrawOperator : public Operator {
 public:
  Status Configure(const Attributes& attributes) override {
    TF_ROI_RETURN_IF_ERROR(attributes.IsType("Tstates", "int64", &has_int64_states_));
    TF_ROI_RETURN_IF_ERROR(attributes.IsType("Tseed", "int64", &has_int64_seed_));
    TF_ROI_RETURN_IF_ERROR(attributes.GetInRange("count", 1, kMostSamples, &count_));
    return attributes.GetInRange("most_objects", 0, count_, &most_objects_);
  }

  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override {
    const Shape &states = inputs[0], &seed = inputs[1];
    if (!states.MayHaveRank(2)) {
      return BadSignature("states has shape ", states, ", but must be [B, A]");
    }
    if (states[1] > INT32_MAX - kMostSamples) {
      return BadSignature("states has shape ", states, ", but one image may have at most ",
                          INT32_MAX - kMostSamples, " anchors");
    }
    if (!Shape({2}).Merge(seed)) {
      return BadSignature("seed has shape ", seed, ", but must be two integers");
    }
    *outputs = {Shape({states[0], count_}), Shape({states[0], count_}), Shape({states[0]})};
    return {};
  }

  bool PadsWithBlanks(int input) const override { return input == 0; }

  Status Run(const Call& call, Backend backend) const override {
    const DrawProblem problem{static_cast<int>(count_),
                              static_cast<int>(most_objects_),
                              call.shapes[0][0],
                              call.shapes[0][1],
                              {call.inputs[0], has_int64_states_},
                              {call.inputs[1], has_int64_seed_},
                              static_cast<int64_t*>(call.outputs[0]),
                              static_cast<int64_t*>(call.outputs[1]),
                              static_cast<int64_t*>(call.outputs[2])};
    return RunKernel(Pass::kForward, problem, backend);
  }

 private:
  static constexpr int kMostSamples = 1 << 20;

  bool has_int64_states_;
  bool has_int64_seed_;
  int64_t count_;
  int64_t most_objects_;
};

TF_ROI_REGISTER_OPERATOR("TfRoi>MatchBoxes", MatchOperator());
TF_ROI_REGISTER_OPERATOR("TfRoi>SampleMatches", DrawOperator());

}  // namespace
}  // namespace tf_roi
