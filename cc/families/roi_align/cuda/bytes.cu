// RoIAlign's means on uint8 or bool features. Either layout is read as it is, with no copy.
#include "cc/families/roi_align/cuda/means.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

Status Run(Pass pass, const ByteAlignProblem& problem, const Context& context) {
  using Operator = CropsByAxes<Average<float, 1, AlignGrid<float>, uint8_t>>;
  RegionProblem untransposed = problem;
  untransposed.channels_first = false;
  return LaunchRegions(
      pass, untransposed, context, [&](const DeviceRegions& regions, const Level*) {
        return LaunchCrops(regions, With<Operator>(problem.settings), pass, context);
      });
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
