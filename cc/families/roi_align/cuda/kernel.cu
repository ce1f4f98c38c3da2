// Chooses among RoIAlign's kernels.
#include "cc/families/roi_align/cuda/box_gradient.h"
#include "cc/families/roi_align/cuda/maxima.h"
#include "cc/families/roi_align/cuda/means.h"
#include "cc/families/roi_align/cuda/pixel_gradient.h"
#include "cc/families/roi_align/cuda/rotated_means.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

struct Launcher {
  Pass pass;
  const DeviceRegions& regions;
  const Level* levels;
  const AlignSettings& settings;
  const Context& context;

  template <typename Operator>
  Status Crops() const {
    return LaunchCrops(regions, With<Operator>(settings), pass, context);
  }

  template <typename Operator>
  Status Gradient() const {
    return LaunchGradient(regions, levels, With<Operator>(settings), context);
  }

  template <typename T, int kWidth, typename Grid>
  Status Means() const {
    if (pass == Pass::kPositions) {
      return Launch(context, BoxGradientKernel<T, Grid>, regions.problem.boxes.count, kBoxThreads,
                    regions, settings, Patches::Of(regions.problem, kPatchSide, kPatchSide));
    }
    if constexpr (std::is_same_v<Grid, RotatedGrid<RealFor<T>>>) {
      return pass == Pass::kBackward ? Gradient<RotatedAverageGradient<T, kWidth>>()
                                     : Crops<RotatedAverage<T, kWidth>>();
    } else {
      if (pass != Pass::kBackward) return Crops<CropsByAxes<Average<T, kWidth, Grid>>>();
      return SuitsPixelGradient(regions.problem, levels)
                 ? LaunchPixelGradient<T>(regions, levels[0], settings, context)
                 : Gradient<GradientByAxes<AverageGradient<T, kWidth, Grid>>>();
    }
  }

  template <typename T, int kWidth>
  Status Any() const {
    // The kernel of the boxes' gradient serves the maxima too.
    if (settings.is_mean() || pass == Pass::kPositions) {
      return DispatchGrid<RealFor<T>>(regions.problem.boxes.format, [&](auto grid) {
        using Grid = decltype(grid);
        // Each width is another copy of the largest kernels, and float64 gains least from one.
        constexpr bool kIsWide = std::is_same_v<Grid, AlignGrid<RealFor<T>>> || sizeof(T) < 8;
        return Means<T, (kIsWide ? kWidth : 1), Grid>();
      });
    }
    if (pass == Pass::kBackward) return Gradient<GradientByAxes<WinnersGradient<T>>>();
    return pass == Pass::kForward && regions.problem.winners
               ? Crops<CropsByAxes<GivenWinners<T>>>()
               : Crops<CropsByAxes<Maximum<T, kWidth>>>();
  }
};

Status Run(Pass pass, const AlignProblem& problem, const Context& context) {
  const auto launch = [&](const DeviceRegions& regions, const Level* levels) {
    const Launcher launcher{pass, regions, levels, problem.settings, context};
    return DispatchPacks(problem.dtype, problem.channels, regions.allows_packs,
                         [&](auto value, auto width) {
                           return launcher.Any<decltype(value), decltype(width)::value>();
                         });
  };
  return LaunchRegions(pass, problem, context, launch);
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
