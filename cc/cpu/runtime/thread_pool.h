// Parallel loops on a pool that the caller provides.
#ifndef TF_ROI_CC_CPU_RUNTIME_THREAD_POOL_H_
#define TF_ROI_CC_CPU_RUNTIME_THREAD_POOL_H_

#include <atomic>
#include <cstdint>
#include <functional>

#include "cc/core/base.h"

namespace tf_roi::cpu {

struct ThreadPool {
  int threads = 1;
  std::function<void(std::function<void()>)> schedule;

  // How many threads are worth waking for `work`, counted in values read or written.
  int WorkersFor(double work) const;
};

// Hands out tasks in order to whichever worker is free, since boxes differ widely in cost.
class TaskQueue {
 public:
  explicit TaskQueue(int64_t tasks) : tasks_(tasks) {}

  bool Pop(int64_t* task) {
    *task = next_.fetch_add(1, std::memory_order_relaxed);
    return *task < tasks_;
  }

 private:
  const int64_t tasks_;
  std::atomic<int64_t> next_{0};
};

// Runs `drain` on the calling thread and on up to `workers - 1` others. Each pops tasks until none
// is left, and keeps its scratch in locals. Throws std::bad_alloc if any of them did.
void RunWorkers(const ThreadPool& pool, int workers, int64_t tasks,
                const std::function<void(TaskQueue&)>& drain);

template <typename Function>
void ParallelFor(const ThreadPool& pool, int workers, int64_t tasks, Function&& function) {
  RunWorkers(pool, workers, tasks, [&function](TaskQueue& queue) {
    for (int64_t task; queue.Pop(&task);) function(task);
  });
}

// For items of equal `cost`, in values read or written. Calls `function(begin, end)`.
template <typename Function>
void ParallelRuns(const ThreadPool& pool, int64_t items, double cost, Function&& function) {
  if (items == 0) return;
  const int workers = pool.WorkersFor(items * cost);
  const int64_t run = CeilDiv<int64_t>(items, workers == 1 ? 1 : 16 * workers);
  ParallelFor(pool, workers, CeilDiv(items, run),
              [&](int64_t task) { function(task * run, Min((task + 1) * run, items)); });
}

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_RUNTIME_THREAD_POOL_H_
