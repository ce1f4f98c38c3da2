// RoIAlign's means on uint8 or bool features. Either layout is read as it is, with no copy.
#include "cc/families/roi_align/cuda/means.h"
#include "cc/families/roi_align/cuda/rotated_means.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

template <typename Operator>
Status CropWith(Pass pass, const ByteAlignProblem& problem, const Context& context) {
  RegionProblem untransposed = problem;
  untransposed.channels_first = false;
  return LaunchRegions(
      pass, untransposed, context, [&](const DeviceRegions& regions, const Level*) {
        return LaunchCrops(regions, With<Operator>(problem.settings), pass, context);
      });
}

Status Run(Pass pass, const ByteAlignProblem& problem, const Context& context) {
  using Upright = CropsByAxes<Average<float, 1, AlignGrid<float>, uint8_t>>;
  using Rotated = RotatedAverage<float, 1, uint8_t>;
  return problem.boxes.format.kind == BoxFormat::kRotated
             ? CropWith<Rotated>(pass, problem, context)
             : CropWith<Upright>(pass, problem, context);
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
