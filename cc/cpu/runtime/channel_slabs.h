// Runs a channels-last kernel on channels-first tensors.
#ifndef TF_ROI_CC_CPU_RUNTIME_CHANNEL_SLABS_H_
#define TF_ROI_CC_CPU_RUNTIME_CHANNEL_SLABS_H_

#include <functional>
#include <vector>

#include "cc/core/layout.h"
#include "cc/cpu/runtime/thread_pool.h"

namespace tf_roi::cpu {

// Transposes a slab of channels at a time, which keeps the copies small and in cache. Points the
// operands at the copies, and calls `kernel(channels in this slab)`.
void ForEachChannelSlab(const std::vector<Operand>& operands, int64_t channels,
                        const ThreadPool& pool, const std::function<void(int64_t)>& kernel);

// Calls `kernel` with the problem itself if its channels are last, else with each slab of it.
// Crops that are written get no copy. They point at the slab's first channel, for a `CropWriter`.
void RunChannelsLast(Pass pass, const RegionProblem& problem, const ThreadPool& pool,
                     const std::function<void(const RegionProblem&)>& kernel);

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_RUNTIME_CHANNEL_SLABS_H_
