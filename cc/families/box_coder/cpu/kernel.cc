#include "cc/operator/kernel.h"
#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/runtime/thread_pool.h"
#include "cc/families/box_coder/cpu/coder_loops.h"

namespace tf_roi::cpu {
namespace {

template <typename Real, int kColumns>
void CodeOneByOne(BoxCoder<Real> coder, const BoxRun<Real>& run) {
  for (int64_t at = 0; at < kColumns * run.count; at += kColumns) {
    const auto box = [&](int input) { return run.inputs[input] + at * run.advances[input]; };
    coder.template CodeBox<kColumns>(box(CoderProblem::kRows), box(CoderProblem::kAnchors),
                                     box(CoderProblem::kVariance), run.result + at);
  }
}

template <typename Real>
void CodeRuns(const CoderProblem& problem, void (*code)(BoxCoder<Real>, const BoxRun<Real>&),
              const ThreadPool& pool) {
  static constexpr Real kNoVariance[BoxFormat::kMaxColumns] = {1, 1, 1, 1, 1, 1};
  const int columns = problem.settings.format.columns();
  constexpr double kCostOfBox = 16;
  const CoderProblem::Dim& inner = problem.dims[0];
  AdviseHugePages(problem.result, columns * problem.count * sizeof(Real));
  ParallelRuns(pool, problem.count, kCostOfBox, [&](int64_t box, int64_t end) {
    while (box < end) {
      BoxRun<Real> run{{},
                       {},
                       static_cast<Real*>(problem.result) + columns * box,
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
  DispatchRows(problem, [&](auto real, auto columns) {
    using Real = decltype(real);
    if constexpr (std::is_same_v<Real, float> && columns == 4) {
      CodeRuns(problem, ActiveLoops<BoxCoderLoops>().code, pool);
    } else {
      CodeRuns(problem, CodeOneByOne<Real, columns>, pool);
    }
  });
  return {};
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
