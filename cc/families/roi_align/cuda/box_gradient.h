// RoIAlign's gradient in its boxes. A block takes a box, a warp a bin, and a lane some channels.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_BOX_GRADIENT_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_BOX_GRADIENT_H_

#include "cc/cuda/regions/crop_blocks.h"
#include "cc/families/roi_align/box_slopes.h"

namespace tf_roi::cuda {

constexpr int kBoxThreads = 256;

template <typename T, typename Grid, typename Real = RealFor<T>>
TF_ROI_DEVICE BoxSlopes<Real> ThreadSlopes(const DeviceRegions& regions, const Region<Real>& region,
                                           const AlignSettings& settings) {
  const RegionProblem& problem = regions.problem;
  const Level& level = regions.levels()[region.level];
  const Grid grid = Grid::Of(region, level, problem, settings);
  const int channels = static_cast<int>(problem.channels), lane = threadIdx.x % kWarp;
  const MapView<T> map{static_cast<const T*>(level.data) + region.image * level.pixels() * channels,
                       level.width, channels};
  BoxSlopes<Real> slopes{};
  for (int bin = threadIdx.x / kWarp; bin < problem.bins() && lane < channels;
       bin += kBoxThreads / kWarp) {
    const int row = bin / problem.crop_width, column = bin % problem.crop_width;
    const int64_t offset = regions.BinOffset(blockIdx.x, row, column);
    const auto product = [&](int y, int x, int channel) {
      return Widen(map.At(y, x)[channel]) *
             Widen(static_cast<const T*>(problem.crops)[offset + channel]);
    };
    if (!problem.winners) {
      slopes.AddMean(grid, problem, row, column, [&](int y, int x) {
        Real sum = 0;
        for (int channel = lane; channel < channels; channel += kWarp)
          sum += product(y, x, channel);
        return sum;
      });
    } else if constexpr (std::is_same_v<Grid, AlignGrid<Real>>) {
      const MovingBin<Real> rows = grid.y.Moving(row, problem.crop_height);
      const MovingBin<Real> columns = grid.x.Moving(column, problem.crop_width);
      for (int channel = lane; channel < channels; channel += kWarp) {
        slopes.AddWinner(rows, columns,
                         static_cast<const int64_t*>(problem.winners)[offset + channel],
                         settings.mode, [&](int y, int x) { return product(y, x, channel); });
      }
    }
  }
  return slopes;
}

template <typename T, typename Grid>
__global__ void __launch_bounds__(kBoxThreads, 1)
    BoxGradientKernel(const __grid_constant__ DeviceRegions regions, AlignSettings settings) {
  using Real = RealFor<T>;
  __shared__ BoxSlopes<Real> parts[kBoxThreads];
  const Region<Real> region = regions.Locate<Real>(blockIdx.x);
  const bool usable = region.verdict == Verdict::kUsable;
  parts[threadIdx.x] =
      usable ? ThreadSlopes<T, Grid>(regions, region, settings) : BoxSlopes<Real>{};
  __syncthreads();
  if (threadIdx.x != 0) return;
  BoxSlopes<Real> total{};
  for (const BoxSlopes<Real>& part : parts) total.Add(part);
  total.Write(regions.problem, blockIdx.x, regions.levels()[usable ? region.level : 0]);
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_BOX_GRADIENT_H_
