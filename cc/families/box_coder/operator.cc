// Both ops take boxes or deltas, anchors and an optional variance, and give one result.
#include <cmath>
#include <optional>
#include <vector>

#include "cc/families/box_coder/formulas.h"
#include "cc/operator/operator.h"

namespace tf_roi {
namespace {

// `axis` counts from the end, from 1.
int64_t DimOrOne(const Shape& shape, int axis) { return axis <= shape.rank() ? shape[-axis] : 1; }

std::optional<Shape> Broadcast(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape();
  std::vector<int64_t> dims(Max(a.rank(), b.rank()), 4);
  for (int axis = 2; axis <= static_cast<int>(dims.size()); ++axis) {
    int64_t& dim = dims[dims.size() - axis] = DimOrOne(a, axis);
    const int64_t other = DimOrOne(b, axis);
    if (dim == 1) dim = other;
    if (other != 1 && !MergeDim(&dim, other)) return std::nullopt;
  }
  return Shape(std::move(dims));
}

class CoderOperator : public Operator {
 public:
  explicit CoderOperator(bool decodes) { settings_.decodes = decodes; }

  Status Configure(const Attributes& attributes) override;
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override;

  Status Run(const Call& call, Backend backend) const override {
    CoderProblem problem{};
    TF_ROI_RETURN_IF_ERROR(Describe(call, &problem));
    return RunKernel(Pass::kForward, problem, backend);
  }

 private:
  const char* Name(int input) const;
  // The inputs' shapes with the dimensions of 1 that make pairwise coding a broadcast.
  std::vector<Shape> Paired(const std::vector<Shape>& inputs) const;
  Status Describe(const Call& call, CoderProblem* problem) const;

  Dtype dtype_;
  BoxCoder<double> settings_;
  bool pairwise_;
};

Status CoderOperator::Configure(const Attributes& attributes) {
  const bool decodes = settings_.decodes;
  BoxFormat format;
  int64_t pixel_offset, num_variances;
  double max_log_scale = INFINITY;
  TF_ROI_RETURN_IF_ERROR(attributes.Get("T", &dtype_));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("box_format", &format));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("pairwise", &pairwise_));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("pixel_offset", &pixel_offset));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("num_variances", &num_variances));
  if (decodes) TF_ROI_RETURN_IF_ERROR(attributes.Get("max_log_scale", &max_log_scale));
  if (pixel_offset != 0 && pixel_offset != 1) {
    return BadSignature("pixel_offset is ", pixel_offset, ", but must be 0 or 1");
  }
  if (num_variances > 1) {
    return BadSignature("variance has ", num_variances, " tensors, but may have at most one");
  }
  if (std::isnan(max_log_scale)) return BadSignature("max_log_scale is nan, but must be a number");
  settings_ = {decodes, format.encoding, static_cast<double>(pixel_offset), max_log_scale};
  return {};
}

const char* CoderOperator::Name(int input) const {
  if (input == CoderProblem::kRows) return settings_.decodes ? "deltas" : "boxes";
  return input == CoderProblem::kAnchors ? "anchors" : "variance";
}

std::vector<Shape> CoderOperator::Paired(const std::vector<Shape>& inputs) const {
  std::vector<Shape> paired = inputs;
  for (size_t input = 0; pairwise_ && input < inputs.size(); ++input) {
    if (inputs[input].rank() < 2) continue;
    std::vector<int64_t> dims = inputs[input].dims();
    dims.insert(dims.end() - (input == CoderProblem::kRows ? 1 : 2), 1);
    paired[input] = Shape(std::move(dims));
  }
  return paired;
}

Status CoderOperator::Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const {
  for (int input = 0; input < static_cast<int>(inputs.size()); ++input) {
    const Shape& shape = inputs[input];
    const bool is_list = pairwise_ && input != CoderProblem::kVariance;
    if (!shape.has_rank() || (shape.rank() > is_list && (shape[-1] == 4 || shape[-1] == kUnknown)))
      continue;
    return BadSignature(Name(input), " has shape ", shape, ", but must be ",
                        is_list ? "[..., N, 4] for pairwise coding" : "[..., 4]");
  }
  const Shape& anchors = inputs[CoderProblem::kAnchors];
  if (inputs.size() > CoderProblem::kVariance) {
    const Shape& variance = inputs[CoderProblem::kVariance];
    std::optional<Shape> both = Broadcast(anchors, variance);
    if (!both || !both->Merge(anchors)) {
      return BadSignature("variance has shape ", variance,
                          ", but must be [4] or shaped like anchors: ", anchors);
    }
  }
  const std::vector<Shape> paired = Paired(inputs);
  const std::optional<Shape> result = Broadcast(paired[0], paired[1]);
  if (!result) {
    return BadSignature(
        Name(0), " has shape ", inputs[0], " and anchors has shape ", anchors,
        ", but their leading dimensions must broadcast",
        pairwise_ ? "" : ". To pair every row with every anchor, pass pairwise=True");
  }
  *outputs = {*result};
  return {};
}

Status CoderOperator::Describe(const Call& call, CoderProblem* problem) const {
  const std::vector<Shape> shapes = Paired(call.shapes);
  const Shape result = *Broadcast(shapes[0], shapes[1]);
  problem->is_float64 = dtype_ == Dtype::kFloat64;
  problem->settings = settings_;
  problem->result = call.outputs[0];
  problem->count = 1;
  for (size_t input = 0; input < shapes.size(); ++input)
    problem->inputs[input] = call.inputs[input];

  int64_t strides[CoderProblem::kInputs] = {4, 4, 4};
  for (int axis = 2; axis <= result.rank(); ++axis) {
    CoderProblem::Dim dim{result[-axis], {}};
    if (dim.size == 1) continue;
    problem->count *= dim.size;
    CoderProblem::Dim* inner = problem->rank > 0 ? &problem->dims[problem->rank - 1] : nullptr;
    bool merges = inner != nullptr;
    for (size_t input = 0; input < shapes.size(); ++input) {
      const int64_t own = DimOrOne(shapes[input], axis);
      dim.strides[input] = own == 1 ? 0 : strides[input];
      strides[input] *= own;
      merges = merges && dim.strides[input] == inner->strides[input] * inner->size;
    }
    if (merges) {
      inner->size *= dim.size;
    } else if (problem->rank < CoderProblem::kMaxDims) {
      problem->dims[problem->rank++] = dim;
    } else {
      return BadSignature(Name(0), " of shape ", call.shapes[0], " and anchors of shape ",
                          call.shapes[1], " broadcast in more than ", CoderProblem::kMaxDims,
                          " separate dimensions");
    }
  }
  if (problem->rank == 0) problem->dims[problem->rank++] = {1, {}};
  return {};
}

TF_ROI_REGISTER_OPERATOR("TfRoi>EncodeBoxes", CoderOperator(/*decodes=*/false));
TF_ROI_REGISTER_OPERATOR("TfRoi>DecodeBoxes", CoderOperator(/*decodes=*/true));

}  // namespace
}  // namespace tf_roi
