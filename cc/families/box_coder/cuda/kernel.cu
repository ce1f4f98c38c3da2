#include <algorithm>
#include <iterator>

#include "cc/cuda/runtime/packs.h"
#include "cc/families/box_coder/formulas.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

// A thread for each box, which it moves `kWidth` numbers at a time.
template <typename Real, int kWidth>
__global__ void __launch_bounds__(kItemThreads)
    CoderKernel(const __grid_constant__ CoderProblem problem) {
  const int64_t box = ItemIndex();
  if (box >= problem.count) return;
  int64_t offsets[CoderProblem::kInputs];
  problem.Locate(box, offsets);
  Real inputs[CoderProblem::kInputs][4] = {{}, {}, {1, 1, 1, 1}}, result[4], part[kWidth];
  TF_ROI_UNROLL
  for (int input = 0; input < CoderProblem::kInputs; ++input) {
    const Real* data = static_cast<const Real*>(problem.inputs[input]);
    if (!data) continue;
    TF_ROI_UNROLL
    for (int i = 0; i < 4; i += kWidth) {
      Pack<Real, kWidth>::Load(data + offsets[input] + i).Unpack(part);
      memcpy(inputs[input] + i, part, sizeof(part));
    }
  }
  problem.Coder<Real>().CodeBox(inputs[CoderProblem::kRows], inputs[CoderProblem::kAnchors],
                                inputs[CoderProblem::kVariance], result);
  TF_ROI_UNROLL
  for (int i = 0; i < 4; i += kWidth) {
    memcpy(part, result + i, sizeof(part));
    Pack<Real, kWidth>::Store(part, static_cast<Real*>(problem.result) + 4 * box + i);
  }
}

template <typename Real>
Status LaunchCoder(const CoderProblem& problem, const Context& context) {
  const bool aligned =
      IsPackAligned(problem.result) &&
      std::all_of(std::begin(problem.inputs), std::end(problem.inputs), IsPackAligned);
  const auto kernel = aligned ? CoderKernel<Real, kPackBytes / sizeof(Real)> : CoderKernel<Real, 1>;
  return LaunchItems(context, kernel, problem.count, problem);
}

Status Run(Pass, const CoderProblem& problem, const Context& context) {
  return problem.is_float64 ? LaunchCoder<double>(problem, context)
                            : LaunchCoder<float>(problem, context);
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
