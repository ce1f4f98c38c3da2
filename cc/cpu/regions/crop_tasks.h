// The forward pass of a region operator: spreads the crops over the threads.
#ifndef TF_ROI_CC_CPU_REGIONS_CROP_TASKS_H_
#define TF_ROI_CC_CPU_REGIONS_CROP_TASKS_H_

#include <algorithm>
#include <vector>

#include "cc/core/maximum.h"
#include "cc/cpu/regions/crop_writer.h"
#include "cc/cpu/regions/region_plan.h"
#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/runtime/thread_pool.h"

namespace tf_roi::cpu {

template <typename Value>
int64_t CropBytes(const RegionProblem& problem) {
  return problem.boxes.count * problem.bins() * problem.channels * sizeof(Value);
}

// Each thread calls `make_worker()` once, then `worker.Crop(CropPart)` for the boxes that read any
// pixel. The others get zeros and no winners. With `transposes`, the problem is a slab of crops
// that have their channels first.
template <typename T, typename MakeWorker>
void ForEachCrop(Pass pass, const RegionProblem& problem, const std::vector<Footprint>& footprints,
                 const std::vector<int64_t>& order, bool transposes, const ThreadPool& pool,
                 MakeWorker&& make_worker) {
  const int64_t boxes = problem.boxes.count;
  if (boxes == 0) return;
  void* new_winners = pass == Pass::kWinners ? problem.winners : nullptr;
  const int64_t row_size = problem.crop_width * problem.channels;
  if (problem.crops && !transposes) AdviseHugePages(problem.crops, CropBytes<T>(problem));
  if (new_winners) AdviseHugePages(new_winners, CropBytes<int64_t>(problem));

  // Many boxes go out in runs of neighbours. Few are cut into rows, to keep every thread busy.
  const int workers = pool.WorkersFor(EstimateWork(problem, footprints));
  const int64_t wanted_tasks = workers == 1 ? 1 : 32 * workers;
  const int64_t run = CeilDiv(boxes, wanted_tasks);
  const int64_t parts = std::clamp<int64_t>(wanted_tasks / 4 / boxes, 1, problem.crop_rows());

  RunWorkers(pool, workers, CeilDiv(boxes, run) * parts, [&](TaskQueue& queue) {
    auto worker = make_worker();
    const CropWriter<T> writer(problem, transposes, CeilDiv<int>(problem.crop_rows(), parts));
    for (int64_t task; queue.Pop(&task);) {
      const Range rows{static_cast<int>(task % parts * problem.crop_rows() / parts),
                       static_cast<int>((task % parts + 1) * problem.crop_rows() / parts)};
      for (int64_t i = task / parts * run, end = std::min(i + run, boxes); i < end; ++i) {
        const int64_t box = order[i];
        const CropPart<T> part = writer.Start(box, rows);
        if (footprints[box].pixels.empty()) {
          writer.Clear(part);
          int64_t* winners = CropPlane<int64_t>(problem, new_winners, box, rows.begin).data;
          if (winners) std::fill_n(winners, rows.size() * row_size, kNoWinner);
        } else {
          worker.Crop(part);
        }
        writer.Finish(part);
      }
    }
    FinishStreaming();
  });
}

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_REGIONS_CROP_TASKS_H_
