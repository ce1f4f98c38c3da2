#include "cc/operator/broadcast.h"

namespace tf_roi {
namespace {

// `axis` counts from the end, from 1.
int64_t DimOrOne(const Shape& shape, int axis) { return axis <= shape.rank() ? shape[-axis] : 1; }

}  // namespace

std::optional<Shape> BroadcastRows(const Shape& a, const Shape& b, int columns) {
  if (!a.has_rank() || !b.has_rank()) return Shape();
  std::vector<int64_t> dims(Max(a.rank(), b.rank()), columns);
  for (int axis = 2; axis <= static_cast<int>(dims.size()); ++axis) {
    int64_t& dim = dims[dims.size() - axis] = DimOrOne(a, axis);
    const int64_t other = DimOrOne(b, axis);
    if (dim == 1) dim = other;
    if (other != 1 && !MergeDim(&dim, other)) return std::nullopt;
  }
  return Shape(std::move(dims));
}

std::vector<Shape> Pairing::Spaced(const std::vector<Shape>& inputs) const {
  std::vector<Shape> spaced = inputs;
  for (size_t input = 0; pairwise && input < inputs.size(); ++input) {
    if (inputs[input].rank() < 2) continue;
    std::vector<int64_t> dims = inputs[input].dims();
    dims.insert(dims.end() - (input == 0 ? 1 : 2), 1);
    spaced[input] = Shape(std::move(dims));
  }
  return spaced;
}

Status Pairing::Infer(const std::vector<Shape>& inputs, Shape* pairs) const {
  for (const int input : {0, 1}) {
    const Shape& shape = inputs[input];
    if (shape.MayHoldBoxes(format.columns()) && !(pairwise && shape.rank() == 1)) continue;
    return BadSignature(names[input], " has shape ", shape, ", but must be [..., ",
                        pairwise ? "N, " : "", format.columns(), "]",
                        pairwise ? " with pairwise=True" : "", AdviseOnColumns(format, shape));
  }
  const std::vector<Shape> spaced = Spaced(inputs);
  const std::optional<Shape> result = BroadcastRows(spaced[0], spaced[1], format.columns());
  if (!result) {
    return BadSignature(names[0], " has shape ", inputs[0], " and ", names[1], " has shape ",
                        inputs[1], ", but their leading dimensions must broadcast",
                        pairwise ? "" : ". To pair every row with every row, pass pairwise=True");
  }
  *pairs = *result;
  return {};
}

Status Pairing::Plan(const std::vector<Shape>& inputs, BoxBroadcast* plan) const {
  const std::vector<Shape> shapes = Spaced(inputs);
  const int columns = format.columns();
  const Shape result = *BroadcastRows(shapes[0], shapes[1], columns);
  *plan = {1, 0, {}};
  int64_t strides[BoxBroadcast::kInputs] = {columns, columns, columns};
  for (int axis = 2; axis <= result.rank(); ++axis) {
    BoxBroadcast::Dim dim{result[-axis], {}};
    if (dim.size == 1) continue;
    plan->count *= dim.size;
    BoxBroadcast::Dim* inner = plan->rank > 0 ? &plan->dims[plan->rank - 1] : nullptr;
    bool merges = inner != nullptr;
    for (size_t input = 0; input < shapes.size(); ++input) {
      const int64_t own = DimOrOne(shapes[input], axis);
      dim.strides[input] = own == 1 ? 0 : strides[input];
      strides[input] *= own;
      merges = merges && dim.strides[input] == inner->strides[input] * inner->size;
    }
    if (merges) {
      inner->size *= dim.size;
    } else if (plan->rank < BoxBroadcast::kMaxDims) {
      plan->dims[plan->rank++] = dim;
    } else {
      return BadSignature(names[0], " of shape ", inputs[0], " and ", names[1], " of shape ",
                          inputs[1], " broadcast in more than ", BoxBroadcast::kMaxDims,
                          " separate dimensions");
    }
  }
  if (plan->rank == 0) plan->dims[plan->rank++] = {1, {}};
  return {};
}

}  // namespace tf_roi
