// Collects each image's candidates and sorts them, best first.
//
// Only the device knows how many there are. So the launches follow from the shapes, and those that
// turn out not to be needed end at once.
#ifndef TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_RANKING_H_
#define TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_RANKING_H_

#include "cc/cuda/runtime/launch.h"
#include "cc/families/suppression/problem.h"

namespace tf_roi::cuda {

// The first runs are this long, and each round of merging doubles them.
constexpr int kFirstRun = 512;

template <typename Real>
struct Ranking {
  Candidate<Real>* lists;  // Two for each image. Each round merges one into the other.
  int* counts;
  int capacity;
  int blocks;  // Of each image, for merging.

  TF_ROI_DEVICE Candidate<Real>* List(int64_t image, int round) const {
    return lists + (2 * image + round % 2) * capacity;
  }

  TF_ROI_DEVICE int Rounds(int64_t image) const {
    int rounds = 0;
    while (int64_t{kFirstRun} << rounds < counts[image]) ++rounds;
    return rounds;
  }
};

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
  if (!Passes(scores[best], image.score_threshold())) return;
  if (!IsUsable(image.template BoxOf<Figure>(best)) || image.LabelOf(best) < 0) return;
  ranking.List(number, 0)[atomicAdd(ranking.counts + number, 1)] = {best, KeyOf(scores[best])};
}

// A candidate's place in its run is the number of better ones.
template <typename Real>
__global__ void __launch_bounds__(kFirstRun) SortRunsKernel(Ranking<Real> ranking, int runs) {
  __shared__ Candidate<Real> run[kFirstRun];
  const int64_t image = blockIdx.x / runs;
  const int own = threadIdx.x, first = blockIdx.x % runs * kFirstRun;
  const int size = Min(kFirstRun, ranking.counts[image] - first);
  if (size <= 0) return;
  Candidate<Real>* list = ranking.List(image, 0) + first;
  if (own < size) run[own] = list[own];
  __syncthreads();
  if (own >= size) return;
  const Candidate<Real> candidate = run[own];
  int place = 0;
  for (int other = 0; other < size; ++other) place += run[other] < candidate;
  list[place] = candidate;
}

// Likewise in a pair of runs, where a search finds the better ones of the other run.
template <typename Real>
__global__ void __launch_bounds__(kFirstRun) MergeKernel(Ranking<Real> ranking, int round) {
  const int64_t image = blockIdx.x / ranking.blocks, count = ranking.counts[image];
  const int64_t run = int64_t{kFirstRun} << round;
  if (run >= count) return;
  const Candidate<Real>* list = ranking.List(image, round);
  for (int64_t at = blockIdx.x % ranking.blocks * kFirstRun + threadIdx.x; at < count;
       at += ranking.blocks * kFirstRun) {
    const Candidate<Real> candidate = list[at];
    const int64_t other_run = (at & -run) ^ run;
    int64_t low = other_run, high = Min(other_run + run, count);
    while (low < high) {
      const int64_t middle = (low + high) / 2;
      if (list[middle] < candidate) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    ranking.List(image, round + 1)[(at & ~run) + low - other_run] = candidate;
  }
}

template <typename Figure, typename Real>
Status Rank(const SuppressionProblem& problem, const Context& context, Ranking<Real>* ranking) {
  constexpr int kMostBlocks = 512;
  const int64_t images = problem.boxes.images;
  const int64_t capacity =
      problem.boxes.rows * (problem.best_class_only ? Min(problem.classes, 1) : problem.classes);
  ranking->capacity = static_cast<int>(capacity);
  const int runs = static_cast<int>(CeilDiv<int64_t>(capacity, kFirstRun));
  ranking->blocks = static_cast<int>(Min<int64_t>(runs, CeilDiv<int64_t>(kMostBlocks, images)));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, 2 * images * capacity, &ranking->lists));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, images, &ranking->counts));
  TF_ROI_RETURN_IF_ERROR(Clear(context, ranking->counts, images * sizeof(int)));
  const int collectors = static_cast<int>(CeilDiv<int64_t>(capacity, kItemThreads));
  TF_ROI_RETURN_IF_ERROR(Launch(context, CollectKernel<Figure, Real>, images * collectors,
                                kItemThreads, problem, *ranking, collectors));
  TF_ROI_RETURN_IF_ERROR(
      Launch(context, SortRunsKernel<Real>, images * runs, kFirstRun, *ranking, runs));
  for (int round = 0; int64_t{kFirstRun} << round < capacity; ++round) {
    TF_ROI_RETURN_IF_ERROR(
        Launch(context, MergeKernel<Real>, images * ranking->blocks, kFirstRun, *ranking, round));
  }
  return {};
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_RANKING_H_
