#include "cc/operator/kernel.h"
#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/runtime/thread_pool.h"
#include "cc/families/box_coder/cpu/coder_loops.h"

namespace tf_roi::cpu {
namespace {

void CodeOneByOne(BoxCoder<double> coder, const BoxRun<double>& run) {
  for (int64_t at = 0; at < 4 * run.count; at += 4) {
    const auto box = [&](int input) { return run.inputs[input] + at * run.advances[input]; };
    coder.CodeBox(box(CoderProblem::kRows), box(CoderProblem::kAnchors),
                  box(CoderProblem::kVariance), run.result + at);
  }
}

template <typename Real>
void CodeRuns(const CoderProblem& problem, void (*code)(BoxCoder<Real>, const BoxRun<Real>&),
              const ThreadPool& pool) {
  static constexpr Real kNoVariance[] = {1, 1, 1, 1};
  constexpr double kCostOfBox = 16;
  const CoderProblem::Dim& inner = problem.dims[0];
  AdviseHugePages(problem.result, 4 * problem.count * sizeof(Real));
  ParallelRuns(pool, problem.count, kCostOfBox, [&](int64_t box, int64_t end) {
    while (box < end) {
      BoxRun<Real> run{{},
                       {},
                       static_cast<Real*>(problem.result) + 4 * box,
                       Min(inner.size - box % inner.size, end - box)};
      int64_t offsets[CoderProblem::kInputs];
      problem.Locate(box, offsets);
      for (int input = 0; input < CoderProblem::kInputs; ++input) {
        const Real* data = static_cast<const Real*>(problem.inputs[input]);
        run.inputs[input] = data ? data + offsets[input] : kNoVariance;
        run.advances[input] = inner.strides[input] != 0;
      }
      code(problem.Coder<Real>(), run);
      box += run.count;
    }
  });
}

Status Run(Pass, const CoderProblem& problem, const ThreadPool& pool) {
  if (problem.is_float64) {
    CodeRuns(problem, CodeOneByOne, pool);
  } else {
    CodeRuns(problem, ActiveLoops<BoxCoderLoops>().code, pool);
  }
  return {};
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
