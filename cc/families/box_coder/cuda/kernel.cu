#include <algorithm>
#include <iterator>

#include "cc/cuda/runtime/packs.h"
#include "cc/families/box_coder/formulas.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

// A thread for each box, which it moves `kWidth` numbers at a time.
template <typename Real, int kColumns, int kWidth>
__global__ void __launch_bounds__(kItemThreads)
    CoderKernel(const __grid_constant__ CoderProblem problem) {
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
  problem.Coder<Real>().template CodeBox<kColumns>(inputs[CoderProblem::kRows],
                                                   inputs[CoderProblem::kAnchors],
                                                   inputs[CoderProblem::kVariance], result);
  TF_ROI_UNROLL
  for (int i = 0; i < kColumns; i += kWidth) {
    memcpy(part, result + i, sizeof(part));
    Pack<Real, kWidth>::Store(part, static_cast<Real*>(problem.result) + kColumns * box + i);
  }
}

template <typename Real, int kColumns>
Status LaunchCoder(const CoderProblem& problem, const Context& context) {
  const bool aligned =
      IsPackAligned(problem.result) &&
      std::all_of(std::begin(problem.inputs), std::end(problem.inputs), IsPackAligned);
  constexpr int kWidest = kColumns == 4 ? kPackBytes / sizeof(Real) : 1;
  const auto kernel =
      aligned ? CoderKernel<Real, kColumns, kWidest> : CoderKernel<Real, kColumns, 1>;
  return LaunchItems(context, kernel, problem.count, problem);
}

Status Run(Pass, const CoderProblem& problem, const Context& context) {
  return DispatchRows(problem, [&](auto real, auto columns) {
    return LaunchCoder<decltype(real), decltype(columns)::value>(problem, context);
  });
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
