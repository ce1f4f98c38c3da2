// Collects each image's candidates and sorts them, best first.
#ifndef TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_RANKING_H_
#define TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_RANKING_H_

#include "cc/cuda/runtime/ranking.h"
#include "cc/families/suppression/problem.h"

namespace tf_roi::cuda {

// A thread for each score, or for each row if only its best class counts. Candidates arrive in any
// order, which sorting makes up for.
template <typename Figure, typename Real>
__global__ void __launch_bounds__(kItemThreads)
    CollectKernel(const __grid_constant__ SuppressionProblem problem, Ranking<Real> ranking,
                  int blocks_of_image) {
  const int64_t number = blockIdx.x / blocks_of_image;
  const SuppressionImage<Real> image(problem, number);
  const int row_size = problem.best_class_only ? problem.classes : 1;
  const int64_t first =
      (int64_t{blockIdx.x % blocks_of_image} * kItemThreads + threadIdx.x) * row_size;
  if (first >= image.rows() * problem.classes) return;
  const Real* scores = image.scores();
  uint32_t best = static_cast<uint32_t>(first);
  for (uint32_t index = best + 1; index < first + row_size; ++index) {
    if (Passes(scores[index], scores[best])) best = index;
  }
  if (!image.template TakesPart<Figure>(best)) return;
  ranking.Add(number, {best, KeyOf(scores[best])});
}

// Of one image.
inline int MostCandidates(const SuppressionProblem& problem) {
  const int of_row = problem.best_class_only ? Min(problem.classes, 1) : problem.classes;
  return static_cast<int>(problem.boxes.rows * of_row);
}

// `counts` has a zero for each image.
template <typename Figure, typename Real>
Status Rank(const SuppressionProblem& problem, const Context& context, int* counts,
            Ranking<Real>* ranking) {
  const int64_t images = problem.boxes.images;
  TF_ROI_RETURN_IF_ERROR(ranking->Prepare(context, images, MostCandidates(problem), counts));
  const int collectors = static_cast<int>(CeilDiv<int64_t>(ranking->capacity, kItemThreads));
  TF_ROI_RETURN_IF_ERROR(Launch(context, CollectKernel<Figure, Real>, images * collectors,
                                kItemThreads, problem, *ranking, collectors));
  return ranking->Sort(context, images);
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_RANKING_H_
