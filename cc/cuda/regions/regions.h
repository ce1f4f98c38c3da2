// A region problem as the kernels receive it.
#ifndef TF_ROI_CC_CUDA_REGIONS_REGIONS_H_
#define TF_ROI_CC_CUDA_REGIONS_REGIONS_H_

#include <functional>

#include "cc/core/regions.h"
#include "cc/cuda/runtime/launch.h"

namespace tf_roi::cuda {

// A kernel parameter. It must be __grid_constant__, since kernels take its address.
struct DeviceRegions {
  static constexpr int kInlineLevels = 8;

  RegionProblem problem;  // `levels` is in device memory, if they did not fit below.
  Level inline_levels[kInlineLevels];
  // Whether channels are neighbours, and maps, crops and winners start at multiples of 16 bytes.
  bool allows_packs;

  TF_ROI_DEVICE const Level* levels() const {
    return problem.levels ? problem.levels : inline_levels;
  }

  template <typename Real>
  TF_ROI_DEVICE Region<Real> Locate(int64_t box) const {
    return LocateBox<Real>(problem.boxes, levels(), problem.num_levels, box);
  }

  // Of a bin's first channel, in the crops or the winners.
  TF_ROI_DEVICE int64_t BinOffset(int64_t box, int row, int column) const {
    return box * problem.crop_steps.item + problem.crop_steps.To(row, column);
  }
};

// A base of the kernels' operators: the types of the crops and the maps, and how many channels a
// thread takes.
template <typename Result, int kChannels, typename Input = Result>
struct OnChannels {
  using T = Result;
  using Feature = Input;
  static constexpr int kWidth = kChannels;
  // That a multiprocessor must have room for. More gains little, and often makes registers spill.
  static constexpr int kLeastBlocks = 1;
};

// Calls `launch` unless there is nothing to write. `levels` is the host's copy of its levels.
Status LaunchRegions(
    Pass pass, const RegionProblem& problem, const Context& context,
    const std::function<Status(const DeviceRegions& regions, const Level* levels)>& launch);

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_REGIONS_REGIONS_H_
