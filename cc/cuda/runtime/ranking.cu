#include "cc/cuda/runtime/ranking.h"

namespace tf_roi::cuda {
namespace {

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

}  // namespace

template <typename Real>
Status Ranking<Real>::Prepare(const Context& context, int64_t images, int64_t most_of_image,
                              int* zeros) {
  int most_blocks;
  TF_ROI_RETURN_IF_ERROR(CountResidentBlocks(kFirstRun, &most_blocks));
  counts = zeros;
  capacity = static_cast<int>(most_of_image);
  blocks = static_cast<int>(
      Min(CeilDiv<int64_t>(capacity, kFirstRun), CeilDiv<int64_t>(most_blocks, images)));
  return Allocate(context, 2 * images * capacity, &lists);
}

template <typename Real>
Status Ranking<Real>::Sort(const Context& context, int64_t images) const {
  TF_ROI_RETURN_IF_ERROR(Launch(context, SortRunsKernel<Real>, images * blocks, kFirstRun, *this));
  unsigned run = kFirstRun;
  for (int round = 0; round < Rounds(capacity); ++round, run *= kMergedRuns) {
    TF_ROI_RETURN_IF_ERROR(
        Launch(context, MergeKernel<Real>, images * blocks, kFirstRun, *this, round, run));
  }
  return {};
}

template struct Ranking<float>;
template struct Ranking<double>;

}  // namespace tf_roi::cuda
