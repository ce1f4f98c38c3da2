#include <string>
#include <vector>

#include "cc/families/overlap/formulas.h"
#include "cc/operator/broadcast.h"
#include "cc/operator/operator.h"

namespace tf_roi {
namespace {

Status ReadOverlapSettings(const Attributes& attributes, OverlapSettings* settings) {
  std::string mode;
  TF_ROI_RETURN_IF_ERROR(attributes.IsType("T", "double", &settings->is_float64));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("box_format", &settings->format));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("mode", &mode));
  const BoxFormat::Kind kind = settings->format.kind;
  if (kind != BoxFormat::kUpright && mode != "iou" && mode != "ioa" &&
      (kind == BoxFormat::kRotated || mode != "giou")) {
    return BadSignature("mode is '", mode, "', but must be ",
                        kind == BoxFormat::kRotated ? "iou or ioa for rotated boxes"
                                                    : "iou, ioa or giou for volumes");
  }
  int number = 0;
  for (const char* known : {"iou", "ioa", "giou", "diou", "ciou"}) {
    settings->mode = static_cast<OverlapMode>(number++);
    if (mode == known) return {};
  }
  return BadSignature("mode is '", mode, "', but must be iou, ioa, giou, diou or ciou");
}

class OverlapOperator : public Operator {
 public:
  Status Configure(const Attributes& attributes) override {
    TF_ROI_RETURN_IF_ERROR(attributes.Get("pairwise", &pairing_.pairwise));
    TF_ROI_RETURN_IF_ERROR(attributes.Get("box_format", &pairing_.format));
    return ReadOverlapSettings(attributes, &settings_);
  }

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

 private:
  Pairing pairing_{{"boxes", "others"}, true};
  OverlapSettings settings_;
};

// Takes both lists and the matrices' gradient. Its results are not summed over what was broadcast.
class OverlapGradientOperator : public Operator {
 public:
  Status Configure(const Attributes& attributes) override {
    TF_ROI_RETURN_IF_ERROR(ReadOverlapSettings(attributes, &settings_));
    return RequireUpright(settings_.format, "this op");
  }

  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override {
    Shape pairs;
    TF_ROI_RETURN_IF_ERROR((Pairing{{"boxes", "others"}, true}.Infer(inputs, &pairs)));
    Shape matrices = pairs.WithEnd(1, {});
    if (!matrices.Merge(inputs[2]) || (matrices.has_rank() && matrices.rank() < 2)) {
      return BadSignature("the gradient has shape ", inputs[2],
                          ", but must be shaped like the overlaps: ", matrices);
    }
    *outputs = {matrices.WithEnd(1, {4}), matrices.WithEnd(2, {matrices[-1], 4})};
    return {};
  }

  Status Run(const Call& call, Backend backend) const override {
    const Shape &boxes = call.shapes[0], &others = call.shapes[1];
    OverlapGradientProblem problem{settings_,
                                   {},
                                   {boxes[-2], others[-2]},
                                   {call.inputs[0], call.inputs[1]},
                                   call.inputs[2],
                                   {call.outputs[0], call.outputs[1]}};
    TF_ROI_RETURN_IF_ERROR((Pairing{{"boxes", "others"}, false}.Plan(
        {boxes.WithEnd(2, {4}), others.WithEnd(2, {4})}, &problem.matrices)));
    return RunKernel(Pass::kBackward, problem, backend);
  }

 private:
  OverlapSettings settings_;
};

TF_ROI_REGISTER_OPERATOR("TfRoi>BoxIou", OverlapOperator());
TF_ROI_REGISTER_OPERATOR("TfRoi>BoxIouGrad", OverlapGradientOperator());

}  // namespace
}  // namespace tf_roi
