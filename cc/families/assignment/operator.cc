#include <utility>
#include <vector>

#include "cc/families/assignment/problem.h"
#include "cc/operator/optional_input.h"

namespace tf_roi {
namespace {

class AssignmentOperator : public Operator {
 public:
  Status Configure(const Attributes& attributes) override {
    TF_ROI_RETURN_IF_ERROR(attributes.IsType("T", "double", &settings_.is_float64));
    TF_ROI_RETURN_IF_ERROR(attributes.IsType("Tindex", "int64", &writes_int64_));
    TF_ROI_RETURN_IF_ERROR(attributes.Get("maximize", &settings_.maximize));
    TF_ROI_RETURN_IF_ERROR(attributes.Get("max_cost", &settings_.max_cost));
    if (settings_.max_cost != settings_.max_cost) return BadSignature("max_cost is NaN");
    int next = 1;
    TF_ROI_RETURN_IF_ERROR(counts_[0].PlaceIndices(kNames[0], attributes, "Trow_counts", &next));
    return counts_[1].PlaceIndices(kNames[1], attributes, "Tcolumn_counts", &next);
  }

  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override {
    const Shape& costs = inputs[0];
    if (costs.has_rank() && costs.rank() < 2) {
      return BadSignature("costs has shape ", costs, ", but must be [..., rows, columns]");
    }
    Shape leading = costs.WithEnd(2, {});
    for (int side : {0, 1}) {
      if (!counts_[side].position || leading.Merge(inputs[*counts_[side].position])) continue;
      return BadSignature(kNames[side], " has shape ", inputs[*counts_[side].position],
                          ", but must have one count for each problem: ", leading);
    }
    *outputs = {leading.WithEnd(0, {costs[-2]}), leading.WithEnd(0, {costs[-1]})};
    return {};
  }

  bool PadsWithBlanks(int input) const override { return input == 0; }

  Status CheckTrueSizes(const Call& call) const override {
    return CheckCounts(call, call.padded_shapes);
  }

  Status Run(const Call& call, Backend backend) const override {
    const Shape& costs = call.shapes[0];
    AssignmentProblem problem = settings_;
    problem.rows = costs[-2];
    problem.columns = costs[-1];
    // Not in Infer, which XLA asks about made-up lengths.
    if (problem.rows > 0 && problem.columns > kMaxAssignmentCosts / problem.rows) {
      return BadSignature("costs has shape ", costs, ", but one problem may have at most ",
                          kMaxAssignmentCosts, " costs, such as 8192 by 8192");
    }
    if (std::holds_alternative<const cpu::ThreadPool*>(backend)) {
      TF_ROI_RETURN_IF_ERROR(CheckCounts(call, call.shapes));
    }
    if (problem.rows == 0 && problem.columns == 0) return {};
    problem.problems = costs.WithEnd(2, {}).CountValues();
    problem.costs = call.inputs[0];
    problem.row_counts = counts_[0].In(call);
    problem.column_counts = counts_[1].In(call);
    problem.column_of_row = {call.outputs[0], writes_int64_};
    problem.row_of_column = {call.outputs[1], writes_int64_};
    return RunKernel(Pass::kForward, problem, backend);
  }

 private:
  static constexpr const char* kNames[] = {"row_counts", "column_counts"};

  // The place of a value in a tensor, as a user would index it.
  static Shape PlaceOf(int64_t at, std::vector<int64_t> dims) {
    for (auto dim = dims.rbegin(); dim != dims.rend(); ++dim) {
      const int64_t length = std::exchange(*dim, at % *dim);
      at /= length;
    }
    return Shape(dims);
  }

  // For counts in host memory, where the inputs have the shapes `stored`.
  Status CheckCounts(const Call& call, const std::vector<Shape>& stored) const {
    for (int side : {0, 1}) {
      if (!counts_[side].position) continue;
      const IndexArray counts = counts_[side].In(call);
      const Shape& shape = stored[*counts_[side].position];
      const int64_t most = call.shapes[0][side - 2];
      for (int64_t at = 0, end = shape.CountValues(); at < end; ++at) {
        if (counts[at] >= 0 && counts[at] <= most) continue;
        return Error(Status::kBadData, kNames[side], PlaceOf(at, shape.dims()), " is ", counts[at],
                     ", but must be from 0 to ", most, ", the ", side ? "columns" : "rows",
                     " of each problem");
      }
    }
    return {};
  }

  AssignmentProblem settings_{};
  bool writes_int64_;
  OptionalInput counts_[2];
};

TF_ROI_REGISTER_OPERATOR("TfRoi>LinearAssignment", AssignmentOperator());

}  // namespace
}  // namespace tf_roi
