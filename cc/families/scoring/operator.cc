// The metric checks a user's tensors, in the user's words. These checks only keep the kernels safe.
#include <vector>

#include "cc/families/scoring/problem.h"
#include "cc/operator/operator.h"

namespace tf_roi {
namespace {

class ScoringOperatorBase : public Operator {
 public:
  bool is_for_host() const override { return true; }

 protected:
  static constexpr int kMaxRanges = 64;

  // `dims` are the sizes that an input must have. Each unknown one is taken from it.
  static Status Expect(const char* name, const Shape& input, std::vector<int64_t*> dims) {
    bool fits = input.MayHaveRank(dims.size());
    for (size_t axis = 0; fits && axis < dims.size(); ++axis) {
      fits = MergeDim(dims[axis], input[axis]) && *dims[axis] <= INT32_MAX;
    }
    if (fits) return {};
    return BadSignature(name, " has shape ", input, ", which does not suit the other inputs");
  }

  static Status CheckRanges(int64_t count) {
    if (count <= kMaxRanges) return {};
    return BadSignature("there are ", count, " ranges of areas, but may be at most ", kMaxRanges);
  }

  static int64_t JudgementWords(int64_t ranges) {
    return ranges == kUnknown ? kUnknown : Judgement<uint32_t>::WordsFor(ranges);
  }

  template <typename T>
  static const T* Read(const Call& call, int input) {
    return static_cast<const T*>(call.inputs[input]);
  }
};

class JudgeOperator : public ScoringOperatorBase {
 public:
  Status Configure(const Attributes& attributes) override {
    int64_t texts;
    TF_ROI_RETURN_IF_ERROR(attributes.Get("num_texts", &texts));
    has_masks_ = texts != 0;
    if (has_masks_ && texts != 2) return BadSignature("texts must have two tensors, or none");
    TF_ROI_RETURN_IF_ERROR(attributes.Get("box_format", &format_));
    return attributes.GetInRange("max_per_class", 0, INT32_MAX, &max_per_class_);
  }

  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override {
    int64_t images = kUnknown, found = kUnknown, truths = kUnknown, columns = format_.columns();
    int64_t thresholds = kUnknown, ranges = kUnknown, two = 2;
    TF_ROI_RETURN_IF_ERROR(Expect("boxes", inputs[kBoxes], {&images, &found, &columns}));
    TF_ROI_RETURN_IF_ERROR(Expect("labels", inputs[kLabels], {&images, &found}));
    TF_ROI_RETURN_IF_ERROR(Expect("scores", inputs[kScores], {&images, &found}));
    TF_ROI_RETURN_IF_ERROR(Expect("true_boxes", inputs[kTrueBoxes], {&images, &truths, &columns}));
    TF_ROI_RETURN_IF_ERROR(Expect("true_labels", inputs[kTrueLabels], {&images, &truths}));
    TF_ROI_RETURN_IF_ERROR(Expect("is_crowd", inputs[kIsCrowd], {&images, &truths}));
    TF_ROI_RETURN_IF_ERROR(Expect("areas", inputs[kAreas], {&images, &truths}));
    TF_ROI_RETURN_IF_ERROR(Expect("thresholds", inputs[kThresholds], {&thresholds}));
    TF_ROI_RETURN_IF_ERROR(Expect("area_ranges", inputs[kRanges], {&ranges, &two}));
    for (int side = 0; has_masks_ && side < 2; ++side) {
      if (!inputs[kTexts + side].MayHaveRank(1)) return BadSignature("texts must be vectors");
      TF_ROI_RETURN_IF_ERROR(
          Expect("lengths", inputs[kLengths + side], {&images, side ? &truths : &found}));
      TF_ROI_RETURN_IF_ERROR(Expect("pixels", inputs[kPixels + side], {&images}));
    }
    if (thresholds > kMaxThresholds) {
      return BadSignature("there are ", thresholds, " thresholds, but may be at most ",
                          kMaxThresholds);
    }
    *outputs = {Shape({images, found, JudgementWords(ranges)}), Shape({images, truths, ranges}),
                Shape({images})};
    return CheckRanges(ranges);
  }

  Status Run(const Call& call, Backend backend) const override {
    JudgeProblem problem;
    problem.format = format_;
    problem.has_masks = has_masks_;
    problem.max_per_class = max_per_class_;
    problem.images = call.shapes[kBoxes][0];
    problem.found = ObjectsOf(call, "y_pred", kBoxes, 0);
    problem.truth = ObjectsOf(call, "y_true", kTrueBoxes, 1);
    problem.scores = Read<double>(call, kScores);
    problem.is_crowd = Read<bool>(call, kIsCrowd);
    problem.areas = Read<double>(call, kAreas);
    problem.threshold_count = static_cast<int>(call.shapes[kThresholds][0]);
    problem.thresholds = Read<double>(call, kThresholds);
    problem.range_count = call.shapes[kRanges][0];
    problem.ranges = Read<AreaRange>(call, kRanges);
    problem.judgements = static_cast<uint32_t*>(call.outputs[0]);
    problem.is_counted = static_cast<bool*>(call.outputs[1]);
    problem.most_alike = static_cast<int64_t*>(call.outputs[2]);
    return RunKernel(Pass::kForward, problem, backend);
  }

 private:
  enum Input {
    kBoxes,
    kLabels,
    kScores,
    kTrueBoxes,
    kTrueLabels,
    kIsCrowd,
    kAreas,
    kThresholds,
    kRanges,
    kTexts,
    kLengths = kTexts + 2,
    kPixels = kLengths + 2
  };

  // Its labels follow its `boxes`.
  Objects ObjectsOf(const Call& call, const char* name, Input boxes, int side) const {
    Objects objects{name, call.shapes[boxes][1], Read<double>(call, boxes),
                    Read<int64_t>(call, boxes + 1)};
    if (!has_masks_) return objects;
    objects.text = Read<uint8_t>(call, kTexts + side);
    objects.text_size = call.shapes[kTexts + side][0];
    objects.lengths = Read<int64_t>(call, kLengths + side);
    objects.pixels = Read<int64_t>(call, kPixels + side);
    return objects;
  }

  BoxFormat format_;
  bool has_masks_;
  int64_t max_per_class_;
};

class CurvesOperator : public ScoringOperatorBase {
 public:
  Status Configure(const Attributes& attributes) override {
    return attributes.GetInRange("threshold_count", 0, kMaxThresholds, &thresholds_);
  }

  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override {
    int64_t classes = kUnknown, ranges = kUnknown, detections = kUnknown, limits = kUnknown;
    TF_ROI_RETURN_IF_ERROR(Expect("classes", inputs[kClasses], {&classes}));
    TF_ROI_RETURN_IF_ERROR(Expect("totals", inputs[kTotals], {&classes, &ranges}));
    int64_t words = JudgementWords(ranges);
    TF_ROI_RETURN_IF_ERROR(Expect("labels", inputs[kLabels], {&detections}));
    TF_ROI_RETURN_IF_ERROR(Expect("scores", inputs[kScores], {&detections}));
    TF_ROI_RETURN_IF_ERROR(Expect("judgements", inputs[kJudgements], {&detections, &words}));
    TF_ROI_RETURN_IF_ERROR(Expect("limits", inputs[kLimits], {&limits}));
    *outputs = {Shape({classes, ranges, thresholds_, kRecallSteps + 1}),
                Shape({classes, ranges, thresholds_, limits})};
    return CheckRanges(ranges);
  }

  Status Run(const Call& call, Backend backend) const override {
    CurvesProblem problem;
    problem.class_count = call.shapes[kClasses][0];
    problem.classes = Read<int64_t>(call, kClasses);
    problem.totals = Read<int64_t>(call, kTotals);
    problem.detections = call.shapes[kLabels][0];
    problem.labels = Read<int64_t>(call, kLabels);
    problem.scores = Read<double>(call, kScores);
    problem.judgements = Read<uint32_t>(call, kJudgements);
    problem.threshold_count = static_cast<int>(thresholds_);
    problem.range_count = call.shapes[kTotals][1];
    problem.limit_count = call.shapes[kLimits][0];
    problem.limits = Read<int64_t>(call, kLimits);
    problem.precisions = static_cast<double*>(call.outputs[0]);
    problem.recalls = static_cast<double*>(call.outputs[1]);
    return RunKernel(Pass::kForward, problem, backend);
  }

 private:
  enum Input { kClasses, kTotals, kLabels, kScores, kJudgements, kLimits };

  int64_t thresholds_;
};

TF_ROI_REGISTER_OPERATOR("TfRoi>JudgeDetections", JudgeOperator());
TF_ROI_REGISTER_OPERATOR("TfRoi>PrecisionCurves", CurvesOperator());

}  // namespace
}  // namespace tf_roi
