// The forward pass of a region operator. A block computes a slab of channels of one patch of a
// crop: its first warp works out the geometry, once, and then every thread follows it.
//
// An `Operator` has:
//   T, kWidth                     the feature type, and the channels that a thread takes
//   Box MakeBox(region, level, problem)
//   Bin, PlanBin(box, is_row, bin, Bin*)            what is kept of a bin on one axis
//   Compute(row Bin, column Bin, MapView, CropView)
#ifndef TF_ROI_CC_CUDA_REGIONS_CROP_BLOCKS_H_
#define TF_ROI_CC_CUDA_REGIONS_CROP_BLOCKS_H_

#include <math.h>

#include "cc/core/maximum.h"
#include "cc/cuda/regions/regions.h"
#include "cc/cuda/runtime/packs.h"

namespace tf_roi::cuda {

constexpr int kCropThreads = 256;
constexpr int kCropLanes = 16;  // Threads side by side along the channels.

// One image of a level, from a thread's first channel.
template <typename T>
struct MapView {
  const T* data;
  int width;
  int channels;

  TF_ROI_DEVICE const T* Row(int y) const { return data + int64_t{y} * width * channels; }
  TF_ROI_DEVICE const T* At(const T* row, int x) const { return row + int64_t{x} * channels; }
  TF_ROI_DEVICE const T* At(int y, int x) const { return At(Row(y), x); }
};

// A thread's channels of one bin. Either may be null.
template <typename T>
struct CropView {
  T* values;
  int64_t* winners;
};

// A kernel cannot raise without making the host wait, so a bad box gives NaN.
template <typename T, int kWidth>
TF_ROI_DEVICE void FillUnusable(Verdict verdict, Pass pass, CropView<T> crop) {
  RealFor<T> values[kWidth];
  TF_ROI_UNROLL
  for (int i = 0; i < kWidth; ++i) {
    values[i] = verdict == Verdict::kPadding ? 0 : NAN;
    if (pass == Pass::kWinners) crop.winners[i] = kNoWinner;
  }
  if (crop.values) Pack<T, kWidth>::Store(values, crop.values);
}

template <typename Operator>
__global__ void __launch_bounds__(kCropThreads, 1)
    CropKernel(const __grid_constant__ DeviceRegions regions, Operator op, Pass pass,
               int log_lanes) {
  using T = typename Operator::T;
  __shared__ typename Operator::Bin bins[kWarp];  // Rows, then columns.
  __shared__ Verdict verdict;
  __shared__ MapView<T> image;

  // Slabs change slowest, so that the part of the maps in use is small enough for the L2 cache.
  const RegionProblem& problem = regions.problem;
  const unsigned patches = static_cast<unsigned>(problem.boxes.count) * regions.patches;
  const unsigned slab = blockIdx.x / patches, box = blockIdx.x % patches / regions.patches;
  const Rectangle patch = regions.PatchBins(blockIdx.x % regions.patches);
  const int channels = static_cast<int>(problem.channels);

  if (threadIdx.x < kWarp) {
    const auto region = regions.Locate<RealFor<T>>(box);
    if (threadIdx.x == 0) verdict = region.verdict;
    if (region.verdict == Verdict::kUsable) {
      const Level& level = regions.levels()[region.level];
      if (threadIdx.x == 0) {
        image = {static_cast<const T*>(level.data) + region.image * level.pixels() * channels,
                 level.width, channels};
      }
      const bool is_row = threadIdx.x < kPatchSide;
      const Range own = is_row ? patch.rows : patch.columns;
      const int bin = own.begin + threadIdx.x % kPatchSide;
      if (bin < own.end)
        op.PlanBin(op.MakeBox(region, level, problem), is_row, bin, &bins[threadIdx.x]);
    }
  }
  __syncthreads();

  const int channel =
      ((slab << log_lanes) + (threadIdx.x & ((1 << log_lanes) - 1))) * Operator::kWidth;
  if (channel >= channels) return;
  const unsigned width = patch.columns.size(), count = patch.rows.size() * width;
  for (unsigned bin = threadIdx.x >> log_lanes; bin < count; bin += blockDim.x >> log_lanes) {
    const int row = bin / width, column = bin % width;
    const int64_t offset =
        regions.BinOffset(box, patch.rows.begin + row, patch.columns.begin + column) + channel;
    const CropView<T> crop{
        problem.crops ? static_cast<T*>(problem.crops) + offset : nullptr,
        problem.winners ? static_cast<int64_t*>(problem.winners) + offset : nullptr};
    if (verdict == Verdict::kUsable) {
      op.Compute(bins[row], bins[kPatchSide + column],
                 {image.data + channel, image.width, channels}, crop);
    } else {
      FillUnusable<T, Operator::kWidth>(verdict, pass, crop);
    }
  }
}

template <typename Operator>
Status LaunchCrops(const DeviceRegions& regions, const Operator& op, Pass pass,
                   const Context& context) {
  const int64_t packs = regions.problem.channels / Operator::kWidth;
  const int log_lanes = LogLanes(packs, kCropLanes);
  const int64_t slabs = CeilDiv<int64_t>(packs, 1 << log_lanes);
  // A thread should get a few bins, to pay for its wait while the first warp plans.
  const int bins = regions.problem.crop_height * regions.problem.crop_width;
  const int threads = bins << log_lanes < 4 * kCropThreads ? kCropThreads / 2 : kCropThreads;
  return Launch(context, CropKernel<Operator>,
                slabs * regions.problem.boxes.count * regions.patches, threads, regions, op, pass,
                log_lanes);
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_REGIONS_CROP_BLOCKS_H_
