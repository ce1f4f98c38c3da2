#include "cc/operator/kernel.h"

#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/runtime/thread_pool.h"
#include "cc/families/paste/cpu/paster.h"

namespace tf_roi::cpu {
namespace {

template <typename Real>
Status PasteAll(Pass pass, const PasteProblem& problem, const ThreadPool& pool) {
  TF_ROI_RETURN_IF_ERROR(CheckBoxes<Real>(problem));
  const int64_t count = problem.count();
  const bool forward = pass == Pass::kForward;
  if (count == 0 || (forward ? problem.pixels() : problem.cells()) == 0) return {};
  const int64_t bytes = count * problem.pixels() * (problem.has_threshold ? 1 : sizeof(Real));
  const int workers = pool.WorkersFor(bytes / 4.0 + count * problem.cells());
  // Few masks are cut into bands of rows, to keep every thread busy.
  const int64_t bands = forward && workers > 1 ? Min<int64_t>(CeilDiv<int64_t>(8 * workers, count),
                                                              problem.image_height)
                                               : 1;
  if (forward) AdviseHugePages(problem.planes, bytes);
  RunWorkers(pool, workers, count * bands, [&](TaskQueue& queue) {
    Paster<Real> paster(problem);
    for (int64_t task; queue.Pop(&task);) {
      const Range rows{static_cast<int>(task % bands * problem.image_height / bands),
                       static_cast<int>((task % bands + 1) * problem.image_height / bands)};
      forward ? paster.Paste(task / bands, rows, IsLargerThanCache(bytes))
              : paster.Differentiate(task);
    }
    FinishStreaming();
  });
  return {};
}

Status Run(Pass pass, const PasteProblem& problem, const ThreadPool& pool) {
  return (problem.is_float64 ? PasteAll<double> : PasteAll<float>)(pass, problem, pool);
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
