// RoIAlign on the CPU.
#ifndef TF_ROI_CC_CPU_ROI_ALIGN_H_
#define TF_ROI_CC_CPU_ROI_ALIGN_H_

#include "cc/core/roi_align.h"
#include "cc/core/status.h"
#include "cc/cpu/thread_pool.h"

namespace tf_roi {

// Operators and backends overload one name: the settings pick one, and the last argument the other.
Status RunRegions(Pass pass, const RegionProblem& problem, const AlignSettings& settings,
                  const cpu::ThreadPool& pool);

}  // namespace tf_roi

#endif  // TF_ROI_CC_CPU_ROI_ALIGN_H_
