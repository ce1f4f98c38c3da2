#include "cc/cuda/regions/crop_blocks.h"
#include "cc/cuda/regions/gradient_tiles.h"
#include "cc/families/roi_align/cuda/box_gradient.h"
#include "cc/families/roi_align/cuda/means.h"
#include "cc/families/roi_align/maxima.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

template <typename T, int kWidth>
struct Maximum : AlignGeometry<T, kWidth> {
  using Real = RealFor<T>;
  using Bin = BinSamples<Real>;

  TF_ROI_DEVICE void PlanBin(const AlignGrid<Real>& box, bool is_row, int index, Bin* bin) const {
    *bin = box.Bin(is_row, index);
  }

  TF_ROI_DEVICE void Compute(const Bin& rows, const Bin& columns, MapView<T> map,
                             CropView<T> crop) const {
    BinMaximum<Real, int, kWidth> maximum;
    maximum.Find(rows, columns, this->settings.mode, [&](int y, int x, Real(&values)[kWidth]) {
      Pack<T, kWidth>::Load(map.At(y, x)).Unpack(values);
    });
    if (crop.values) Pack<T, kWidth>::Store(maximum.best, crop.values);
    if (!crop.winners) return;
    TF_ROI_UNROLL
    for (int i = 0; i < kWidth; ++i) crop.winners[i] = PackWinner(maximum.row[i], maximum.term[i]);
  }
};

// Each channel has a winner of its own, so a thread takes one.
template <typename T>
struct GivenWinners : Maximum<T, 1> {
  using Real = RealFor<T>;
  using Bin = BinSamples<Real>;

  TF_ROI_DEVICE void Compute(const Bin& rows, const Bin& columns, MapView<T> map,
                             CropView<T> crop) const {
    Real sum[1] = {};
    ForEachWinnerPixel(
        *crop.winners, rows, columns, this->settings.mode,
        [&](int y, int x, Real weight) { Pack<T, 1>::Load(map.At(y, x)).AddTo(weight, sum); });
    Pack<T, 1>::Store(sum, crop.values);
  }
};

template <typename T>
struct WinnersGradient : AlignGeometry<T, 1> {
  using Real = RealFor<T>;
  using Bin = BinSamples<Real>;

  TF_ROI_DEVICE unsigned PlanBin(const AlignGrid<Real>& box, bool is_row, int index, int first,
                                 Bin* bin) const {
    const Bin samples = box.Bin(is_row, index);
    *bin = samples;
    return TileBits(samples.Pixels(), first);
  }

  TF_ROI_DEVICE void Gather(const Bin& row, const Bin* columns, const GradientRow<T>& gradient,
                            Real (&sums)[kTileSide][1]) const {
    for (int bin = gradient.columns.begin; bin < gradient.columns.end; ++bin) {
      const int64_t offset = int64_t{bin} * gradient.channels;
      const auto value = Pack<T, 1>::Load(gradient.values + offset);
      ForEachWinnerPixel(gradient.winners[offset], row, columns[bin], this->settings.mode,
                         [&](int y, int x, Real weight) {
                           TF_ROI_UNROLL
                           for (int i = 0; i < kTileSide; ++i) {
                             if (y == gradient.y && x == gradient.left + i)
                               value.AddTo(weight, sums[i]);
                           }
                         });
    }
  }
};

template <typename T, int kWidth, typename Grid>
Status LaunchMeans(Pass pass, const DeviceRegions& regions, const Level* levels,
                   const AlignSettings& settings, const Context& context) {
  if (pass == Pass::kBoxes) {
    return Launch(context, BoxGradientKernel<T, Grid>, regions.problem.boxes.count, kBoxThreads,
                  regions, settings);
  }
  if (pass == Pass::kBackward)
    return LaunchGradient(regions, levels, AverageGradient<T, kWidth, Grid>{{settings}}, context);
  return LaunchCrops(regions, Average<T, kWidth, Grid>{{settings}}, pass, context);
}

template <typename T, int kWidth>
Status LaunchPass(Pass pass, const DeviceRegions& regions, const Level* levels,
                  const AlignSettings& settings, const Context& context) {
  // The kernel of the boxes' gradient serves the maxima too.
  if (settings.is_mean() || pass == Pass::kBoxes) {
    return DispatchGrid<RealFor<T>>(regions.problem.boxes.format, [&](auto grid) {
      using Grid = decltype(grid);
      // Each width is another copy of the largest kernels, so the rarer grids have fewer.
      constexpr bool kIsWide = std::is_same_v<Grid, AlignGrid<RealFor<T>>> || sizeof(T) == 4;
      return LaunchMeans<T, (kIsWide ? kWidth : 1), Grid>(pass, regions, levels, settings, context);
    });
  }
  if (pass == Pass::kBackward)
    return LaunchGradient(regions, levels, WinnersGradient<T>{{settings}}, context);
  if (pass == Pass::kForward && regions.problem.winners) {
    return LaunchCrops(regions, GivenWinners<T>{{{settings}}}, pass, context);
  }
  return LaunchCrops(regions, Maximum<T, kWidth>{{settings}}, pass, context);
}

Status Run(Pass pass, const AlignProblem& problem, const Context& context) {
  const auto launch = [&](const DeviceRegions& regions, const Level* levels) {
    return DispatchPacks(problem.dtype, problem.channels, regions.aligned,
                         [&](auto value, auto width) {
                           return LaunchPass<decltype(value), decltype(width)::value>(
                               pass, regions, levels, problem.settings, context);
                         });
  };
  return LaunchRegions(pass, problem, context, launch);
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
