#include "cc/cuda/regions/regions.h"

#include <algorithm>
#include <vector>

#include "cc/cuda/runtime/packs.h"
#include "cc/cuda/runtime/transpose.h"
#include "cc/cuda/runtime/upload.h"

namespace tf_roi::cuda {
namespace {

__global__ void SplitsKernel(BoxList boxes, int64_t* splits) { CountsToSplits(boxes, splits); }

Status PlaceLevels(const RegionProblem& problem, const Context& context, DeviceRegions* regions) {
  if (problem.num_levels <= DeviceRegions::kInlineLevels) {
    std::copy_n(problem.levels, problem.num_levels, regions->inline_levels);
    regions->problem.levels = nullptr;
    return {};
  }
  return Upload(context, problem.levels, problem.num_levels, &regions->problem.levels);
}

Status Describe(const RegionProblem& problem, const Context& context, DeviceRegions* regions) {
  regions->problem = problem;
  regions->allows_packs = !problem.position_sensitive && IsPackAligned(problem.crops) &&
                          IsPackAligned(problem.winners) &&
                          std::all_of(problem.levels, problem.levels + problem.num_levels,
                                      [](const Level& level) { return IsPackAligned(level.data); });
  if (problem.boxes.batching == Batching::kCounts && problem.boxes.count > 0) {
    int64_t* splits;
    TF_ROI_RETURN_IF_ERROR(Allocate(context, problem.boxes.images + 1, &splits));
    TF_ROI_RETURN_IF_ERROR(Launch(context, SplitsKernel, 1, 1, problem.boxes, splits));
    regions->problem.boxes.row_splits = splits;
  }
  return PlaceLevels(problem, context, regions);
}

}  // namespace

Status LaunchRegions(Pass pass, const RegionProblem& problem, const Context& context,
                     const std::function<Status(const DeviceRegions&, const Level*)>& launch) {
  // The kernels multiply by the channels in 32 bits, into a 64-bit offset.
  if (const int64_t most = INT32_MAX / 2 / problem.planes(); problem.channels > most) {
    return Error(Status::kBadSignature, "the crops have ", problem.channels,
                 " channels, but on a GPU may have at most ", most);
  }
  RegionProblem last = problem;
  std::vector<Level> levels;
  const std::vector<Operand> operands = RegionOperands(pass, &last, &levels);
  const auto has_results = [&](const Operand& operand) {
    return operand.written && operand.bytes(problem.channels) > 0;
  };
  const bool has_work = pass == Pass::kPositions
                            ? problem.boxes.count > 0
                            : std::any_of(operands.begin(), operands.end(), has_results);
  if (!has_work) return {};
  if (problem.channels_first && !problem.position_sensitive) {
    const auto make_last = [&](Steps& steps) { steps.pixel = problem.channels, steps.channel = 1; };
    make_last(last.crop_steps);
    for (Level& level : levels) make_last(level.steps);
  }

  const auto describe_and_launch = [&]() -> Status {
    DeviceRegions regions{};
    TF_ROI_RETURN_IF_ERROR(Describe(last, context, &regions));
    return launch(regions, last.levels);
  };
  if (!problem.NeedsTransposing()) return describe_and_launch();
  return WithChannelsLast(operands, problem.channels, context, describe_and_launch);
}

}  // namespace tf_roi::cuda
