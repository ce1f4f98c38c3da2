#include <algorithm>
#include <iterator>

#include "cc/cuda/runtime/packs.h"
#include "cc/cuda/runtime/table.h"
#include "cc/families/box_coder/formulas.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

template <typename Real>
struct TurnOfAnchor {
  BoxFormat format;
  const Real* anchors;

  TF_ROI_DEVICE Rotation operator()(int64_t anchor) const {
    return RotationOf(format, anchors[anchor * format.columns() + 4]);
  }
};

// A thread for each box, which it moves `kWidth` numbers at a time. `turns` may be null.
template <typename Real, int kColumns, int kWidth>
__global__ void __launch_bounds__(kItemThreads)
    CoderKernel(const __grid_constant__ CoderProblem problem, const Rotation* turns) {
  const int64_t box = ItemIndex();
  if (box >= problem.count) return;
  int64_t offsets[CoderProblem::kInputs];
  problem.Locate(box, offsets);
  Real inputs[CoderProblem::kInputs][BoxFormat::kMaxColumns] = {{}, {}, {1, 1, 1, 1, 1, 1}};
  Real result[kColumns], part[kWidth];
  TF_ROI_UNROLL
  for (int input = 0; input < CoderProblem::kInputs; ++input) {
    const Real* data = static_cast<const Real*>(problem.inputs[input]);
    if (!data) continue;
    TF_ROI_UNROLL
    for (int i = 0; i < kColumns; i += kWidth) {
      Pack<Real, kWidth>::Load(data + offsets[input] + i).Unpack(part);
      memcpy(inputs[input] + i, part, sizeof(part));
    }
  }
  problem.Coder<Real>().template CodeBox<kColumns>(
      inputs[CoderProblem::kRows], inputs[CoderProblem::kAnchors], inputs[CoderProblem::kVariance],
      result, turns ? turns + offsets[CoderProblem::kAnchors] / kColumns : nullptr);
  TF_ROI_UNROLL
  for (int i = 0; i < kColumns; i += kWidth) {
    memcpy(part, result + i, sizeof(part));
    Pack<Real, kWidth>::Store(part, static_cast<Real*>(problem.result) + kColumns * box + i);
  }
}

// Makes a table only if the turns are needed, and each more than once.
template <typename Real>
Status TurnAnchors(const CoderProblem& problem, const Context& context, const Rotation** turns) {
  if (!problem.settings.anchor_frame || problem.count == 0) return {};
  const BoxFormat format = problem.settings.format;
  const int64_t count = problem.LastOffset(CoderProblem::kAnchors) / format.columns() + 1;
  const auto* anchors = static_cast<const Real*>(problem.inputs[CoderProblem::kAnchors]);
  if (count == problem.count) return {};
  return MakeTable(context, count, TurnOfAnchor<Real>{format, anchors}, turns);
}

template <typename Real, int kColumns>
Status LaunchCoder(const CoderProblem& problem, const Context& context) {
  const bool aligned =
      IsPackAligned(problem.result) &&
      std::all_of(std::begin(problem.inputs), std::end(problem.inputs), IsPackAligned);
  constexpr int kWidest = kColumns == 4 ? kPackBytes / sizeof(Real) : 1;
  const auto kernel =
      aligned ? CoderKernel<Real, kColumns, kWidest> : CoderKernel<Real, kColumns, 1>;
  const Rotation* turns = nullptr;
  if constexpr (kColumns == 5) TF_ROI_RETURN_IF_ERROR(TurnAnchors<Real>(problem, context, &turns));
  return LaunchItems(context, kernel, problem.count, problem, turns);
}

Status Run(Pass, const CoderProblem& problem, const Context& context) {
  return DispatchRows(problem, [&](auto real, auto columns) {
    return LaunchCoder<decltype(real), decltype(columns)::value>(problem, context);
  });
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
