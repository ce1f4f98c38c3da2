// Both ops take boxes or deltas, anchors and an optional variance, and give one result.
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "cc/families/box_coder/formulas.h"
#include "cc/operator/broadcast.h"
#include "cc/operator/operator.h"

namespace tf_roi {
namespace {

class CoderOperator : public Operator {
 public:
  explicit CoderOperator(bool decodes)
      : pairing_{{decodes ? "deltas" : "boxes", "anchors"}, false} {
    settings_.decodes = decodes;
  }

  Status Configure(const Attributes& attributes) override;
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override;

  Status Run(const Call& call, Backend backend) const override {
    CoderProblem problem{{}, dtype_ == Dtype::kFloat64, settings_, {}, call.outputs[0]};
    std::copy(call.inputs.begin(), call.inputs.end(), problem.inputs);
    TF_ROI_RETURN_IF_ERROR(pairing_.Plan(call.shapes, &problem));
    return RunKernel(Pass::kForward, problem, backend);
  }

 private:
  Status AdviseOnClasses(const Shape& deltas, const Shape& anchors) const;

  Pairing pairing_;
  Dtype dtype_;
  BoxCoder<double> settings_;
};

Status CoderOperator::Configure(const Attributes& attributes) {
  const bool decodes = settings_.decodes;
  BoxFormat& format = pairing_.format;
  bool anchor_frame, swap_edges;
  int64_t pixel_offset, num_variances;
  double max_log_scale = INFINITY;
  TF_ROI_RETURN_IF_ERROR(attributes.Get("T", &dtype_));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("box_format", &format));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("pairwise", &pairing_.pairwise));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("pixel_offset", &pixel_offset));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("num_variances", &num_variances));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("anchor_frame", &anchor_frame));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("swap_edges", &swap_edges));
  if (decodes) TF_ROI_RETURN_IF_ERROR(attributes.Get("max_log_scale", &max_log_scale));
  if (pixel_offset != 0 && pixel_offset != 1) {
    return BadSignature("pixel_offset is ", pixel_offset, ", but must be 0 or 1");
  }
  if (format.kind == BoxFormat::kRotated ? pixel_offset != 0 : anchor_frame || swap_edges) {
    return BadSignature(
        "rotated boxes have no pixel_offset, and only they have anchor_frame and swap_edges");
  }
  if (num_variances > 1) {
    return BadSignature("variance has ", num_variances, " tensors, but may have at most one");
  }
  if (std::isnan(max_log_scale)) return BadSignature("max_log_scale is nan, but must be a number");
  settings_ = {decodes,       format,       static_cast<double>(pixel_offset),
               max_log_scale, anchor_frame, swap_edges};
  return {};
}

// The two usual mistakes with a head that has deltas for each class.
Status CoderOperator::AdviseOnClasses(const Shape& deltas, const Shape& anchors) const {
  if (deltas.rank() < 2 || pairing_.pairwise) return {};
  const int columns = pairing_.format.columns();
  if (deltas[-1] > columns && deltas[-1] % columns == 0) {
    return BadSignature("deltas has shape ", deltas, ", but must be [..., ", columns,
                        "]. With deltas for each class, reshape them to ",
                        deltas.WithEnd(1, {deltas[-1] / columns, columns}), " and pass ",
                        deltas.rank() == 2 ? "anchors[:, None]" : "anchors[..., None, :]");
  }
  if (!anchors.MayHoldBoxes(columns) || anchors.rank() < 2 || !deltas.MayHoldBoxes(columns) ||
      BroadcastRows(deltas, anchors, columns) || anchors.rank() + 1 != deltas.rank() ||
      !BroadcastRows(deltas, anchors.WithEnd(1, {1, columns}), columns)) {
    return {};
  }
  return BadSignature(
      "deltas has shape ", deltas, " and anchors has shape ", anchors,
      ", but their leading dimensions must broadcast. With deltas for each class, pass ",
      anchors.rank() == 2 ? "anchors[:, None]" : "anchors[..., None, :]");
}

Status CoderOperator::Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const {
  outputs->resize(1);
  if (settings_.decodes) TF_ROI_RETURN_IF_ERROR(AdviseOnClasses(inputs[0], inputs[1]));
  TF_ROI_RETURN_IF_ERROR(pairing_.Infer(inputs, &outputs->front()));
  if (inputs.size() <= CoderProblem::kVariance) return {};
  const Shape &anchors = inputs[CoderProblem::kAnchors],
              &variance = inputs[CoderProblem::kVariance];
  const int columns = pairing_.format.columns();
  std::optional<Shape> both = BroadcastRows(anchors, variance, columns);
  if (variance.MayHoldBoxes(columns) && both && both->Merge(anchors)) return {};
  return BadSignature("variance has shape ", variance, ", but must be [", columns,
                      "] or shaped like anchors: ", anchors);
}

TF_ROI_REGISTER_OPERATOR("TfRoi>EncodeBoxes", CoderOperator(/*decodes=*/false));
TF_ROI_REGISTER_OPERATOR("TfRoi>DecodeBoxes", CoderOperator(/*decodes=*/true));

}  // namespace
}  // namespace tf_roi
