// Sorts all of an image's entrants in one list, which puts the objects first.
#include "cc/families/matching/draw.h"

#include "cc/cuda/runtime/ranking.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

// A thread for each anchor. Entrants arrive in any order, which sorting makes up for.
__global__ void __launch_bounds__(kItemThreads)
    EnterKernel(const __grid_constant__ DrawProblem problem, Ranking<float> ranking,
                int* object_counts) {
  const int64_t item = ItemIndex();
  if (item >= problem.images * problem.anchors) return;
  const int64_t image = item / problem.anchors, state = problem.states[item];
  if (state < kBackground) return;
  if (state > kBackground) atomicAdd(object_counts + image, 1);
  const auto anchor = static_cast<uint32_t>(item - image * problem.anchors);
  ranking.Add(image, Lottery(problem.seed, image).Enter(anchor, state > kBackground));
}

__global__ void __launch_bounds__(kItemThreads)
    WriteDrawKernel(const __grid_constant__ DrawProblem problem, Ranking<float> ranking,
                    const int* object_counts) {
  const int64_t image = ItemIndex() / problem.count;
  if (image >= problem.images) return;
  const Entrant* sorted = ranking.Sorted(image);
  const int objects = object_counts[image];
  problem.WriteSlot(image, static_cast<int>(ItemIndex() % problem.count), {sorted, objects},
                    {sorted + objects, ranking.counts[image] - objects});
}

Status Run(Pass, const DrawProblem& problem, const Context& context) {
  const int64_t images = problem.images;
  if (images == 0) return {};
  int* counts;  // Of each image's entrants, and then of its objects.
  TF_ROI_RETURN_IF_ERROR(Allocate(context, 2 * images, &counts));
  TF_ROI_RETURN_IF_ERROR(Clear(context, counts, 2 * images * sizeof(int)));
  Ranking<float> ranking;
  TF_ROI_RETURN_IF_ERROR(ranking.Prepare(context, images, problem.anchors, counts));
  TF_ROI_RETURN_IF_ERROR(LaunchItems(context, EnterKernel, images * problem.anchors, problem,
                                     ranking, counts + images));
  TF_ROI_RETURN_IF_ERROR(ranking.Sort(context, images));
  return LaunchItems(context, WriteDrawKernel, images * problem.count, problem, ranking,
                     counts + images);
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
