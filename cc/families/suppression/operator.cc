#include <cmath>
#include <vector>

#include "cc/families/suppression/problem.h"
#include "cc/operator/optional_input.h"

namespace tf_roi {
namespace {

class SuppressionOperator : public Operator {
 public:
  explicit SuppressionOperator(bool merges) : merges_(merges) {}

  Status Configure(const Attributes& attributes) override;
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override;
  Status Run(const Call& call, Backend backend) const override;
  bool PadsWithBlanks(int input) const override { return input == kScores; }
  Status CheckTrueSizes(const Call& call) const override {
    return counts_.CheckCounts("boxes_per_image", call, call.shapes[kBoxes][1]);
  }

 private:
  enum Input { kBoxes, kScores, kIouThreshold, kFirstOptional };

  static constexpr int kMaxDetections = 1 << 20;

  // Each may be unknown.
  struct Sizes {
    bool is_batch = true;
    int64_t images = kUnknown;
    int64_t rows = kUnknown;
    int64_t classes = kUnknown;
  };

  Status ConfigureSuppression(const Attributes& attributes);
  Status ConfigureMerging(const Attributes& attributes);
  Status MeasureCandidates(const Shape& boxes, const Shape& scores, Sizes* sizes) const;
  Status Measure(const std::vector<Shape>& inputs, Sizes* sizes) const;

  const bool merges_;
  SuppressionSettings settings_{};
  bool writes_int64_;
  OptionalInput score_threshold_;
  OptionalInput labels_;
  OptionalInput counts_;
};

Status SuppressionOperator::ConfigureSuppression(const Attributes& attributes) {
  int64_t candidates, per_class;
  TF_ROI_RETURN_IF_ERROR(attributes.Get("sorts_corners", &settings_.sorts_corners));
  if (settings_.sorts_corners) {
    TF_ROI_RETURN_IF_ERROR(RequireUpright(settings_.format, "sorts_corners"));
  }
  TF_ROI_RETURN_IF_ERROR(attributes.Get("best_class_only", &settings_.best_class_only));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("soft_sigma", &settings_.soft_sigma));
  TF_ROI_RETURN_IF_ERROR(attributes.GetInRange("max_candidates", 0, INT32_MAX, &candidates));
  TF_ROI_RETURN_IF_ERROR(attributes.GetInRange("max_per_class", 0, INT32_MAX, &per_class));
  settings_.max_candidates = static_cast<int>(candidates);
  settings_.max_per_class = static_cast<int>(per_class);
  settings_.merge = Merge::kNone;
  if (settings_.soft_sigma >= 0 && std::isfinite(settings_.soft_sigma)) return {};
  return BadSignature("soft_sigma is ", settings_.soft_sigma, ", but must be 0 or positive");
}

Status SuppressionOperator::ConfigureMerging(const Attributes& attributes) {
  settings_.max_candidates = settings_.max_per_class = INT32_MAX;
  return settings_.format.kind == BoxFormat::kRotated
             ? attributes.GetChoice("merge", {"best"}, &settings_.merge)
             : attributes.GetChoice("merge", {"best", "union", "mean"}, &settings_.merge);
}

Status SuppressionOperator::Configure(const Attributes& attributes) {
  int64_t detections, num_thresholds;
  TF_ROI_RETURN_IF_ERROR(attributes.IsType("T", "double", &settings_.is_float64));
  TF_ROI_RETURN_IF_ERROR(attributes.IsType("Tindex", "int64", &writes_int64_));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("box_format", &settings_.format));
  TF_ROI_RETURN_IF_ERROR(attributes.GetChoice("iou_mode", {"iou", "ios"}, &settings_.divisor));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("across_classes", &settings_.across_classes));
  TF_ROI_RETURN_IF_ERROR(attributes.GetInRange("max_detections", 0, kMaxDetections, &detections));
  settings_.max_detections = static_cast<int>(detections);
  TF_ROI_RETURN_IF_ERROR(merges_ ? ConfigureMerging(attributes) : ConfigureSuppression(attributes));
  int next = kFirstOptional;
  TF_ROI_RETURN_IF_ERROR(attributes.Get("num_thresholds", &num_thresholds));
  TF_ROI_RETURN_IF_ERROR(score_threshold_.Place("score_threshold", num_thresholds, &next));
  TF_ROI_RETURN_IF_ERROR(labels_.PlaceIndices("labels", attributes, "Tlabels", &next));
  TF_ROI_RETURN_IF_ERROR(counts_.PlaceIndices("boxes_per_image", attributes, "Tcounts", &next));
  if (labels_.is_int64 && !writes_int64_) {
    return BadSignature("labels is int64, so index_dtype must be too. Or cast the labels to int32");
  }
  return {};
}

Status SuppressionOperator::MeasureCandidates(const Shape& boxes, const Shape& scores,
                                              Sizes* sizes) const {
  if (!boxes.has_rank()) return {};
  const int columns = settings_.format.columns();
  if (!boxes.MayHoldBoxes(columns) || boxes.rank() < 2 || boxes.rank() > 4) {
    return BadSignature("boxes has shape ", boxes, ", but must be [B, N, ", columns,
                        "], [B, N, C, ", columns, "] or, for one image, [N, ", columns, "]",
                        AdviseOnColumns(settings_.format, boxes));
  }
  sizes->is_batch = boxes.rank() > 2;
  const int row_axis = sizes->is_batch;
  Shape wanted(std::vector(boxes.dims().begin(), boxes.dims().begin() + row_axis + 1));
  const Shape rows = wanted;
  const bool has_classes = boxes.rank() == 4 || scores.rank() > row_axis + 1;
  if (has_classes)
    wanted = wanted.WithEnd(0, {boxes.rank() == 4 && boxes[2] != 1 ? boxes[2] : kUnknown});
  if (has_classes && merges_) {
    return BadSignature("boxes and scores have the shapes ", boxes, " and ", scores,
                        ", but merging needs one box and one score in each row. Pass the classes "
                        "as labels");
  }
  if (!wanted.Merge(scores)) {
    return BadSignature("scores has shape ", scores, ", but boxes of shape ", boxes, " need ",
                        boxes.rank() == 4 ? wanted : rows,
                        boxes.rank() == 4 ? "" : ", or that and a last dimension of classes");
  }
  if (has_classes && labels_.position) {
    return BadSignature("scores of shape ", scores, " has classes, so labels must not be given");
  }
  sizes->images = sizes->is_batch ? wanted[0] : 1;
  sizes->rows = wanted[row_axis];
  sizes->classes = has_classes ? wanted[-1] : 1;
  if (sizes->rows > INT32_MAX / Max<int64_t>(sizes->classes, 1) || sizes->classes > INT32_MAX) {
    return BadSignature("scores has shape ", scores, ", but one image may have at most ",
                        INT32_MAX);
  }
  return {};
}

Status SuppressionOperator::Measure(const std::vector<Shape>& inputs, Sizes* sizes) const {
  TF_ROI_RETURN_IF_ERROR(MeasureCandidates(inputs[kBoxes], inputs[kScores], sizes));
  for (const auto& [name, position] :
       {std::pair{settings_.threshold_name(), std::optional<int>(kIouThreshold)},
        std::pair{"score_threshold", score_threshold_.position}}) {
    if (!position || inputs[*position].MayHaveRank(0)) continue;
    return BadSignature(name, " has shape ", inputs[*position], ", but must be a scalar");
  }
  if (labels_.position) {
    const Shape& labels = inputs[*labels_.position];
    const Shape of_all({sizes->rows}), of_each({sizes->images, sizes->rows});
    if (!Shape(of_all).Merge(labels) && !(sizes->is_batch && Shape(of_each).Merge(labels))) {
      return BadSignature("labels has shape ", labels, ", but must have one entry for each box: ",
                          sizes->is_batch ? of_each : of_all);
    }
  }
  if (counts_.position && !sizes->is_batch) {
    return BadSignature("boxes of shape ", inputs[kBoxes],
                        " are one image's, so boxes_per_image must not be given");
  }
  return counts_.MergeCounts("boxes_per_image", inputs, &sizes->images);
}

Status SuppressionOperator::Infer(const std::vector<Shape>& inputs,
                                  std::vector<Shape>* outputs) const {
  Sizes sizes;
  TF_ROI_RETURN_IF_ERROR(Measure(inputs, &sizes));
  const Shape counts =
      inputs[kBoxes].has_rank() ? Shape(std::vector(sizes.is_batch, sizes.images)) : Shape();
  const Shape slots = counts.WithEnd(0, {settings_.max_detections});
  *outputs = {slots.WithEnd(0, {settings_.format.columns()}), slots, slots, slots, counts};
  if (merges_) outputs->push_back(counts.WithEnd(0, {sizes.rows}));
  return {};
}

Status SuppressionOperator::Run(const Call& call, Backend backend) const {
  Sizes sizes;
  TF_ROI_RETURN_IF_ERROR(Measure(call.shapes, &sizes));
  const Shape& boxes = call.shapes[kBoxes];
  const bool shares_labels = labels_.position && call.shapes[*labels_.position].rank() == 1;
  const SuppressionProblem problem{
      settings_,
      {call.inputs[kBoxes], sizes.images, sizes.rows, counts_.In(call), settings_.format.columns()},
      boxes.rank() == 4 && boxes[2] != 1,
      static_cast<int>(sizes.classes),
      call.inputs[kScores],
      labels_.In(call),
      shares_labels ? 0 : sizes.rows,
      call.inputs[kIouThreshold],
      score_threshold_.DataIn(call),
      call.outputs[0],
      call.outputs[1],
      {call.outputs[2], writes_int64_},
      {call.outputs[3], writes_int64_},
      {call.outputs[4], writes_int64_},
      {merges_ ? call.outputs[5] : nullptr, writes_int64_}};
  return RunKernel(Pass::kForward, problem, backend);
}

TF_ROI_REGISTER_OPERATOR("TfRoi>NonMaxSuppression", SuppressionOperator(/*merges=*/false));
TF_ROI_REGISTER_OPERATOR("TfRoi>MergeBoxes", SuppressionOperator(/*merges=*/true));

}  // namespace
}  // namespace tf_roi
