// RoIAlign's means on uint8 or bool features, with a thread for each value of the crops.
#include "cc/cuda/regions/regions.h"
#include "cc/families/roi_align/grids.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

__global__ void __launch_bounds__(kItemThreads)
    ByteCropKernel(const __grid_constant__ DeviceRegions regions, AlignSettings settings,
                   bool channels_first) {
  const RegionProblem& problem = regions.problem;
  const int64_t item = ItemIndex(), size = problem.bins() * problem.channels;
  if (item >= problem.boxes.count * size) return;
  const int64_t within = item % size;
  const int64_t channel = channels_first ? within / problem.bins() : within % problem.channels;
  const int bin =
      static_cast<int>(channels_first ? within % problem.bins() : within / problem.channels);
  const Region<float> region = regions.Locate<float>(item / size);
  float sum = region.verdict == Verdict::kUsable || region.verdict == Verdict::kPadding ? 0 : NAN;
  if (region.verdict == Verdict::kUsable) {
    const Level& level = regions.levels()[region.level];
    const AlignGrid<float> grid = AlignGrid<float>::Of(region, level, problem, settings);
    const BinSamples<float> columns = grid.x.Bin(bin % problem.crop_width);
    const int64_t step = channels_first ? 1 : problem.channels;
    const uint8_t* map = static_cast<const uint8_t*>(level.data) +
                         region.image * level.pixels() * problem.channels +
                         channel * (channels_first ? level.pixels() : 1);
    grid.y.Bin(bin / problem.crop_width).ForEachMeanTap([&](Tap<float> y) {
      const uint8_t* row = map + int64_t{y.index} * level.width * step;
      float of_row = 0;
      columns.ForEachMeanTap([&](Tap<float> x) { of_row += x.weight * row[x.index * step]; });
      sum += y.weight * of_row;
    });
  }
  static_cast<float*>(problem.crops)[item] = sum;
}

Status Run(Pass pass, const ByteAlignProblem& problem, const Context& context) {
  RegionProblem untransposed = problem;  // The kernel reads either layout as it is.
  untransposed.channels_first = false;
  return LaunchRegions(
      pass, untransposed, context, [&](const DeviceRegions& regions, const Level*) {
        return LaunchItems(
            context, ByteCropKernel, problem.boxes.count * problem.bins() * problem.channels,
            regions, static_cast<const AlignSettings&>(problem.settings), problem.channels_first);
      });
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
