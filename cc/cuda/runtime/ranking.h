// Sorts each image's candidates, best first.
//
// Only the device knows how many there are. So the launches follow from the shapes, and those that
// turn out not to be needed end at once.
#ifndef TF_ROI_CC_CUDA_RUNTIME_RANKING_H_
#define TF_ROI_CC_CUDA_RUNTIME_RANKING_H_

#include "cc/core/candidate.h"
#include "cc/cuda/runtime/launch.h"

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

  // `zeros` has one for each image, and becomes the counts. There must be an image.
  Status Prepare(const Context& context, int64_t images, int64_t most_of_image, int* zeros);
  // After a kernel has added the candidates, in any order.
  Status Sort(const Context& context, int64_t images) const;

  TF_ROI_DEVICE void Add(int64_t image, Candidate<Real> candidate) const {
    List(image, 0)[atomicAdd(counts + image, 1)] = candidate;
  }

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

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_RUNTIME_RANKING_H_
