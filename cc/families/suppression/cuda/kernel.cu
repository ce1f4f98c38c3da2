#include "cc/families/suppression/cuda/hard.h"
#include "cc/families/suppression/cuda/soft.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

template <typename Figure>
Status Suppress(const SuppressionProblem& problem, const Context& context) {
  const int64_t images = problem.boxes.images;
  if (images == 0) return {};
  // All that must start as zeros lies together, so that one launch clears it.
  const int64_t counts_bytes = images * sizeof(int64_t);  // With room to align what follows.
  const int64_t bytes = counts_bytes + HardZeroBytes(images, MostCandidates(problem));
  char* zeros;
  TF_ROI_RETURN_IF_ERROR(Allocate(context, bytes, &zeros));
  TF_ROI_RETURN_IF_ERROR(Clear(context, zeros, bytes));
  Ranking<RealOf<Figure>> ranking;
  TF_ROI_RETURN_IF_ERROR(Rank<Figure>(problem, context, reinterpret_cast<int*>(zeros), &ranking));
  return problem.soft_sigma > 0
             ? SuppressSoft<Figure>(problem, ranking, context)
             : SuppressHard<Figure>(problem, ranking, zeros + counts_bytes, context);
}

Status Run(Pass, const SuppressionProblem& problem, const Context& context) {
  return DispatchFigure(problem.is_float64, problem.format,
                        [&](auto figure) { return Suppress<decltype(figure)>(problem, context); });
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
