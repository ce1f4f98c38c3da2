// A thread pool for the test programs, which starts a thread for each task.
#ifndef TF_ROI_CC_TESTING_CPU_SPAWNING_POOL_H_
#define TF_ROI_CC_TESTING_CPU_SPAWNING_POOL_H_

#include <thread>
#include <utility>
#include <vector>

#include "cc/cpu/runtime/thread_pool.h"

namespace tf_roi {

class SpawningPool : public cpu::ThreadPool {
 public:
  explicit SpawningPool(int size) {
    threads = size;
    schedule = [this](std::function<void()> task) { started_.emplace_back(std::move(task)); };
  }
  SpawningPool(const SpawningPool&) = delete;
  ~SpawningPool() {
    for (std::thread& thread : started_) thread.join();
  }

 private:
  std::vector<std::thread> started_;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_TESTING_CPU_SPAWNING_POOL_H_
