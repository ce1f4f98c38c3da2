// The forward pass of a region operator. A block computes a slab of channels of one patch of a
// crop: its first warp works out the geometry, once, and then every thread follows it.
//
// An `Operator` has:
//   Feature, T, kWidth                  the types of maps and crops, and a thread's channels
//   MakeBox(region, level, problem)
//   Plan, PlanPatch(box, bins, Plan*)   what the first warp puts into shared memory
//   ComputePatch(Plan*, CropBlock)      by the whole block
// `CropsByAxes` gives the last three to an operator whose rows and columns are independent.
#ifndef TF_ROI_CC_CUDA_REGIONS_CROP_BLOCKS_H_
#define TF_ROI_CC_CUDA_REGIONS_CROP_BLOCKS_H_

#include <math.h>

#include "cc/core/maximum.h"
#include "cc/cuda/regions/patches.h"
#include "cc/cuda/regions/regions.h"
#include "cc/cuda/runtime/packs.h"

namespace tf_roi::cuda {

constexpr int kCropThreads = 128;
constexpr int kLargeCropThreads = 256;
constexpr int kCropLanes = 16;  // Threads side by side along the channels.

// One image of a level, from a thread's first channel.
template <typename T>
struct MapView {
  const T* data;
  int width;
  int channels;  // From one pixel to the next.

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

// A thread's part in its block's patch.
template <typename Feature, typename T>
struct CropBlock {
  Rectangle patch;
  MapView<Feature> map;
  CropView<T> first_bin;  // Of the patch.
  const Steps& crop_steps;
  const Steps* map_steps;  // Null unless the bins are position-sensitive.
  int log_lanes;
  bool has_channels;

  TF_ROI_DEVICE int bins() const { return patch.rows.size() * patch.columns.size(); }

  TF_ROI_DEVICE MapView<Feature> MapOf(int row, int column) const {
    if (!map_steps) return map;
    const int64_t offset = map_steps->ToBin(patch.rows.begin + row, patch.columns.begin + column);
    return {map.data + offset, map.width, map.channels};
  }

  // Calls `compute(row, column, CropView)` for the thread's share of `some` bins. They count in
  // row-major order through the patch, and rows and columns count from its corner.
  template <typename Compute>
  TF_ROI_DEVICE void ForEachBin(Range some, Compute&& compute) const {
    if (!has_channels) return;
    const unsigned width = patch.columns.size();
    for (int bin = some.begin + (threadIdx.x >> log_lanes); bin < some.end;
         bin += blockDim.x >> log_lanes) {
      const int row = bin / width, column = bin % width;
      const int64_t offset =
          int64_t{row * crop_steps.width + column} * static_cast<int>(crop_steps.pixel);
      compute(row, column,
              CropView<T>{first_bin.values ? first_bin.values + offset : nullptr,
                          first_bin.winners ? first_bin.winners + offset : nullptr});
    }
  }
};

// `Axes` has `Bin`, which is what is kept of a bin on one axis, `PlanBin(box, is_row, bin, Bin*)`
// and `Compute(row Bin, column Bin, MapView, CropView)`.
template <typename Axes>
struct CropsByAxes : Axes {
  struct Plan {
    typename Axes::Bin bins[kWarp];  // Rows, then columns.
  };

  template <typename Box>
  TF_ROI_DEVICE void PlanPatch(const Box& box, const Rectangle& patch, Plan* plan) const {
    const AxisLane lane(patch);
    if (lane.exists) this->PlanBin(box, lane.is_row, lane.bin, &plan->bins[threadIdx.x]);
  }

  template <typename Block>
  TF_ROI_DEVICE void ComputePatch(const Plan* plan, const Block& block) const {
    block.ForEachBin({0, block.bins()}, [&](int row, int column, auto crop) {
      this->Compute(plan->bins[row], plan->bins[kPatchSide + column], block.MapOf(row, column),
                    crop);
    });
  }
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

struct CropLaunch {
  Pass pass;
  Patches patches;
  int log_lanes;
};

template <typename Operator>
__global__ void __launch_bounds__(kLargeCropThreads, TF_ROI_LEAST_BLOCKS(Operator::kLeastBlocks))
    CropKernel(const __grid_constant__ DeviceRegions regions, Operator op, CropLaunch launch) {
  using Feature = typename Operator::Feature;
  using T = typename Operator::T;
  __shared__ typename Operator::Plan plan;
  __shared__ Verdict verdict;
  __shared__ const Feature* image;
  __shared__ Steps steps;

  // Slabs change slowest, so that the part of the maps in use is small enough for the L2 cache.
  const RegionProblem& problem = regions.problem;
  const unsigned of_box = launch.patches.count, patches = problem.boxes.count * of_box;
  const unsigned slab = blockIdx.x / patches, box = blockIdx.x % patches / of_box;
  const Rectangle patch = launch.patches.Bins(problem, blockIdx.x % of_box);

  if (threadIdx.x < kWarp) {
    const auto region = regions.Locate<RealFor<T>>(box);
    const bool is_usable = region.verdict == Verdict::kUsable;
    const Level& level = regions.levels()[is_usable ? region.level : 0];
    if (threadIdx.x == 0) {
      verdict = region.verdict;
      image = static_cast<const Feature*>(level.data) +
              (is_usable ? region.image : 0) * level.steps.item;
      steps = level.steps;
    }
    if (is_usable) op.PlanPatch(op.MakeBox(region, level, problem), patch, &plan);
  }
  __syncthreads();

  const int lane = threadIdx.x & ((1 << launch.log_lanes) - 1);
  const int channel = ((slab << launch.log_lanes) + lane) * Operator::kWidth;
  const int64_t first = regions.BinOffset(box, patch.rows.begin, patch.columns.begin) +
                        channel * problem.crop_steps.channel;
  const CropBlock<Feature, T> block{
      patch,
      {image + channel * steps.channel, steps.width, static_cast<int>(steps.pixel)},
      {problem.crops ? static_cast<T*>(problem.crops) + first : nullptr,
       problem.winners ? static_cast<int64_t*>(problem.winners) + first : nullptr},
      problem.crop_steps,
      Operator::kWidth == 1 && problem.position_sensitive ? &steps : nullptr,
      launch.log_lanes,
      channel < problem.channels};
  if (verdict == Verdict::kUsable) return op.ComputePatch(&plan, block);
  block.ForEachBin({0, block.bins()}, [&](int, int, CropView<T> crop) {
    FillUnusable<T, Operator::kWidth>(verdict, launch.pass, crop);
  });
}

// The largest patches that still give `wanted` blocks, down to a warp's worth of work. With few
// boxes, the time is that of one thread's bins. No sum depends on the choice.
inline Patches ChoosePatches(const RegionProblem& problem, int64_t slabs, int log_lanes,
                             int64_t wanted) {
  Patches patches = Patches::Of(problem, kPatchSide, kPatchSide);
  while (slabs * problem.boxes.count * patches.count < wanted &&
         patches.height * patches.width << log_lanes > kWarp) {
    patches = patches.height > 1 ? Patches::Of(problem, CeilDiv(patches.height, 2), patches.width)
                                 : Patches::Of(problem, 1, CeilDiv(patches.width, 2));
  }
  return patches;
}

template <typename Operator>
Status LaunchCrops(const DeviceRegions& regions, const Operator& op, Pass pass,
                   const Context& context) {
  int multiprocessors;
  TF_ROI_RETURN_IF_ERROR(CountMultiprocessors(&multiprocessors));
  const int64_t packs = regions.problem.channels / Operator::kWidth;
  // Neighbouring threads write neighbouring values, in either layout.
  const int log_lanes = regions.problem.crop_steps.pixel == 1 ? 0 : LogLanes(packs, kCropLanes);
  const int64_t slabs = CeilDiv<int64_t>(packs, 1 << log_lanes);
  const Patches patches =
      ChoosePatches(regions.problem, slabs, log_lanes, multiprocessors * kWantedBlocks);
  // A thread should get a few bins, to pay for its wait while the first warp plans.
  const int items = patches.height * patches.width << log_lanes;
  const int threads = items > 4 * kLargeCropThreads
                          ? kLargeCropThreads
                          : Min(CeilDiv(items, kWarp) * kWarp, kCropThreads);
  return Launch(context, CropKernel<Operator>, slabs * regions.problem.boxes.count * patches.count,
                threads, regions, op, CropLaunch{pass, patches, log_lanes});
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_REGIONS_CROP_BLOCKS_H_
