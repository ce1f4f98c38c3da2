#include "cc/cuda/regions/crop_blocks.h"
#include "cc/cuda/regions/gradient_tiles.h"
#include "cc/cuda/windows/windows.h"
#include "cc/families/roi_pool/geometry.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

template <typename Number>
struct PoolGeometry {
  using Geometry = PoolGeometry;
  using Real = Number;
  using Box = RoiPoolGrid;
  using Bin = Range;
  static constexpr bool kHasGaps = false;

  TF_ROI_DEVICE Box MakeBox(const Region<Real>& region, const Level& level,
                            const RegionProblem& problem) const {
    return Box::Of(region, level, problem, {});
  }

  TF_ROI_DEVICE void PlanBin(const Box& box, bool is_row, int index, Range* bin) const {
    const PixelBins y = box.y, x = box.x;  // Copies, so that a local box stays in registers.
    *bin = (is_row ? PixelBins(y) : PixelBins(x)).Bin(index);
  }
};

template <typename T, int kWidth>
struct Pool : PoolGeometry<RealFor<T>>, OnChannels<T, kWidth> {
  bool finds_winners;

  TF_ROI_DEVICE void Compute(Range rows, Range columns, MapView<T> map, CropView<T> crop) const {
    ReduceWindow<kWidth>(map.data, map.width, map.channels, {{rows, columns}}, crop.values,
                         {crop.winners, true}, finds_winners);
  }
};

template <typename T, int kWidth>
struct PoolGradient : PoolGeometry<RealFor<T>>, OnChannels<T, kWidth> {
  TF_ROI_DEVICE unsigned PlanBin(const RoiPoolGrid& box, bool is_row, int index, int first,
                                 Range* bin) const {
    PoolGeometry<RealFor<T>>::PlanBin(box, is_row, index, bin);
    return TileBits(*bin, first);
  }

  TF_ROI_DEVICE void Gather(Range, const Range* columns, Range touching,
                            const PatchGradient<T>& gradient,
                            RealFor<T> (&sums)[kTileSide][kWidth]) const {
    for (int bin = touching.begin; bin < touching.end; ++bin) {
      const int64_t offset = int64_t{bin} * gradient.channels;
      const WindowGradient<T, kWidth> window(gradient.values + offset,
                                             {gradient.winners + offset, true});
      TF_ROI_UNROLL
      for (int x = 0; x < kTileSide; ++x) {
        if (!columns[bin].Contains(gradient.left + x)) continue;
        window.AddShareOf(gradient.y * gradient.map_width + gradient.left + x, sums[x]);
      }
    }
  }
};

Status Run(Pass pass, const RoiPoolProblem& problem, const Context& context) {
  const auto launch = [&](const DeviceRegions& regions, const Level* levels) {
    return DispatchPacks(
        problem.dtype, problem.channels, regions.allows_packs, [&](auto value, auto width) {
          using T = decltype(value);
          constexpr int kWidth = decltype(width)::value;
          if (pass == Pass::kBackward)
            return LaunchGradient(regions, levels, GradientByAxes<PoolGradient<T, kWidth>>{},
                                  context);
          CropsByAxes<Pool<T, kWidth>> pool{};
          pool.finds_winners = pass == Pass::kWinners;
          return LaunchCrops(regions, pool, pass, context);
        });
  };
  return LaunchRegions(pass, problem, context, launch);
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
