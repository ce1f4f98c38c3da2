// The CPU backend. Backends overload the same names, and the last argument picks one.
// A bad box or index is an error.
#ifndef TF_ROI_CC_CPU_BACKEND_H_
#define TF_ROI_CC_CPU_BACKEND_H_

#include "cc/core/box_coder.h"
#include "cc/core/max_pool.h"
#include "cc/core/roi_align.h"
#include "cc/core/roi_pool.h"
#include "cc/core/status.h"
#include "cc/cpu/thread_pool.h"

namespace tf_roi {

Status RunRegions(Pass pass, const RegionProblem& problem, const AlignSettings& settings,
                  const cpu::ThreadPool& pool);
Status RunRegions(Pass pass, const RegionProblem& problem, const RoiPoolSettings& settings,
                  const cpu::ThreadPool& pool);
Status RunBoxCoder(const CoderProblem& problem, const cpu::ThreadPool& pool);
Status RunMaxPool(Pass pass, const PoolProblem& problem, const cpu::ThreadPool& pool);
// Forward, it writes the maps. Backward, it writes the values.
Status RunMaxUnpool(Pass pass, const IndexedMaps& tensors, const cpu::ThreadPool& pool);

}  // namespace tf_roi

#endif  // TF_ROI_CC_CPU_BACKEND_H_
