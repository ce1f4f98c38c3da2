// Crops are cut into patches of bins, which are the units of the kernels' work.
#ifndef TF_ROI_CC_CUDA_REGIONS_PATCHES_H_
#define TF_ROI_CC_CUDA_REGIONS_PATCHES_H_

#include "cc/core/regions.h"
#include "cc/cuda/runtime/warp.h"

namespace tf_roi::cuda {

// At most this many bins a side, so that one warp can plan both axes of a patch with a lane for
// each bin. Most crops are a single patch.
constexpr int kPatchSide = kWarp / 2;

// For each multiprocessor. With fewer, the kernels cut their work more finely.
constexpr int kWantedBlocks = 3;

struct Patches {
  int height;
  int width;
  int across;
  int count;  // Of each crop.

  static Patches Of(const RegionProblem& problem, int most_rows, int most_columns) {
    const int height = Min(problem.crop_rows(), most_rows);
    const int width = Min(problem.crop_width, most_columns);
    const int across = CeilDiv(problem.crop_width, width);
    return {height, width, across, across * CeilDiv(problem.crop_rows(), height)};
  }

  TF_ROI_DEVICE Rectangle Bins(const RegionProblem& problem, int patch) const {
    const int top = patch / across * height, left = patch % across * width;
    return {{top, Min(top + height, problem.crop_rows())},
            {left, Min(left + width, problem.crop_width)}};
  }
};

// What a lane plans of a patch. The first half of a warp takes its rows, and the second its
// columns.
struct AxisLane {
  bool is_row;
  int bin;
  bool exists;

  TF_ROI_DEVICE explicit AxisLane(const Rectangle& patch)
      : is_row(threadIdx.x % kWarp < kPatchSide),
        bin((is_row ? patch.rows.begin : patch.columns.begin) + threadIdx.x % kPatchSide),
        exists(bin < (is_row ? patch.rows.end : patch.columns.end)) {}
};

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_REGIONS_PATCHES_H_
