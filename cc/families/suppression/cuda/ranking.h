// Collects each image's candidates and sorts them, best first.
//
// Only the device knows how many there are. So the launches follow from the shapes, and those that
// turn out not to be needed end at once.
#ifndef TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_RANKING_H_
#define TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_RANKING_H_

#include "cc/cuda/runtime/launch.h"
#include "cc/families/suppression/problem.h"

namespace tf_roi::cuda {

constexpr int kFirstRun = 256;
// A round merges this many runs into one. Their searches overlap, and launches are few.
constexpr int kMergedRuns = 8;

template <typename Real>
struct Ranking {
  Candidate<Real>* lists;  // Two for each image. Each round merges one into the other.
  int* counts;
  int capacity;
  int blocks;  // Of each image, for sorting.

  TF_ROI_DEVICE Candidate<Real>* List(int64_t image, int round) const {
    return lists + (2 * image + round % 2) * capacity;
  }

  TF_ROI_DEVICE const Candidate<Real>* Sorted(int64_t image) const {
    return List(image, Rounds(counts[image]));
  }

  TF_ROI_DEVICE Candidate<Real>* Spare(int64_t image) const {
    return List(image, Rounds(counts[image]) + 1);
  }

  static TF_ROI_INLINE int Rounds(int count) {
    int rounds = 0;
    for (int64_t run = kFirstRun; run < count; run *= kMergedRuns) ++rounds;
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
  if (!image.template TakesPart<Figure>(best)) return;
  ranking.List(number, 0)[atomicAdd(ranking.counts + number, 1)] = {best, KeyOf(scores[best])};
}

// A candidate's place in its run is the number of better ones.
template <typename Real>
__global__ void __launch_bounds__(kFirstRun) SortRunsKernel(Ranking<Real> ranking) {
  __shared__ Candidate<Real> run[kFirstRun];
  const int64_t image = blockIdx.x / ranking.blocks, count = ranking.counts[image];
  const int own = threadIdx.x;
  for (int64_t first = blockIdx.x % ranking.blocks * kFirstRun; first < count;
       first += ranking.blocks * kFirstRun) {
    const int size = static_cast<int>(Min<int64_t>(kFirstRun, count - first));
    Candidate<Real>* list = ranking.List(image, 0) + first;
    if (own < size) run[own] = list[own];
    __syncthreads();
    if (own < size) {
      const Candidate<Real> candidate = run[own];
      int place = 0;
      for (int other = 0; other < size; ++other) place += run[other] < candidate;
      list[place] = candidate;
    }
    __syncthreads();
  }
}

// Likewise in a group of sorted runs, where a binary search counts the better ones of each.
template <typename Real>
__global__ void __launch_bounds__(kFirstRun)
    MergeKernel(Ranking<Real> ranking, int round, unsigned run) {
  const int64_t image = blockIdx.x / ranking.blocks;
  const unsigned count = ranking.counts[image];
  if (run >= count) return;
  for (unsigned at = blockIdx.x % ranking.blocks * kFirstRun + threadIdx.x; at < count;
       at += ranking.blocks * kFirstRun) {
    const unsigned first = at / run / kMergedRuns * kMergedRuns * run;
    const Candidate<Real>* group = ranking.List(image, round) + first;
    const Candidate<Real> candidate = group[at - first];
    unsigned better[kMergedRuns] = {};
    for (unsigned step = run; step > 0; step /= 2) {
      TF_ROI_UNROLL
      for (int i = 0; i < kMergedRuns; ++i) {
        // With no branch around the load, the searches wait for memory together.
        const uint64_t last = uint64_t{run} * i + better[i] + step - 1;
        const bool exists = better[i] + step <= run && last < count - first;
        const bool is_better = group[exists ? last : 0] < candidate;
        better[i] += exists & is_better ? step : 0;
      }
    }
    unsigned place = first;
    TF_ROI_UNROLL
    for (int i = 0; i < kMergedRuns; ++i) place += better[i];
    ranking.List(image, round + 1)[place] = candidate;
  }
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
  int most_blocks;
  TF_ROI_RETURN_IF_ERROR(CountResidentBlocks(kFirstRun, &most_blocks));
  const int64_t images = problem.boxes.images;
  const int64_t capacity = MostCandidates(problem);
  const int64_t blocks =
      Min(CeilDiv<int64_t>(capacity, kFirstRun), CeilDiv<int64_t>(most_blocks, images));
  *ranking = {nullptr, counts, static_cast<int>(capacity), static_cast<int>(blocks)};
  TF_ROI_RETURN_IF_ERROR(Allocate(context, 2 * images * capacity, &ranking->lists));
  const int collectors = static_cast<int>(CeilDiv<int64_t>(capacity, kItemThreads));
  TF_ROI_RETURN_IF_ERROR(Launch(context, CollectKernel<Figure, Real>, images * collectors,
                                kItemThreads, problem, *ranking, collectors));
  TF_ROI_RETURN_IF_ERROR(
      Launch(context, SortRunsKernel<Real>, images * blocks, kFirstRun, *ranking));
  unsigned run = kFirstRun;
  for (int round = 0; round < ranking->Rounds(ranking->capacity); ++round, run *= kMergedRuns) {
    TF_ROI_RETURN_IF_ERROR(
        Launch(context, MergeKernel<Real>, images * blocks, kFirstRun, *ranking, round, run));
  }
  return {};
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_RANKING_H_
