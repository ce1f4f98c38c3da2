#include "cc/cpu/runtime/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <new>
#include <thread>

namespace tf_roi::cpu {
namespace {

// The helpers of one loop. The caller waits only for those that have started, so a busy or sleepy
// pool costs it nothing and nested loops cannot deadlock.
class Crew {
 public:
  void Help(const std::function<void(TaskQueue&)>* drain, TaskQueue* queue) {
    {
      const std::lock_guard lock(mutex_);
      if (dismissed_) return;
      ++working_;
    }
    Work(*drain, *queue);
    const std::lock_guard lock(mutex_);
    if (--working_ == 0) idle_.notify_one();
  }

  void Work(const std::function<void(TaskQueue&)>& drain, TaskQueue& queue) {
    try {
      drain(queue);
    } catch (const std::bad_alloc&) {
      out_of_memory_ = true;
    }
  }

  void Dismiss() {
    // The last tasks usually end sooner than this thread could be put to sleep and woken.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
    while (working_ > 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    std::unique_lock lock(mutex_);
    dismissed_ = true;
    idle_.wait(lock, [this] { return working_ == 0; });
    if (out_of_memory_) throw std::bad_alloc();
  }

 private:
  std::mutex mutex_;
  std::condition_variable idle_;
  std::atomic<int> working_{0};
  std::atomic<bool> out_of_memory_{false};
  bool dismissed_ = false;
};

}  // namespace

int ThreadPool::WorkersFor(double work) const {
  constexpr double kWorkPerWorker = 500'000;  // Some tens of microseconds, the cost of waking one.
  return static_cast<int>(std::clamp<double>(work / kWorkPerWorker, 1, std::max(threads, 1)));
}

void RunWorkers(const ThreadPool& pool, int workers, int64_t tasks,
                const std::function<void(TaskQueue&)>& drain) {
  TaskQueue queue(tasks);
  const int64_t helpers = std::min<int64_t>(workers, tasks) - 1;
  if (helpers <= 0) return drain(queue);
  const auto crew = std::make_shared<Crew>();
  try {
    for (int64_t i = 0; i < helpers; ++i) {
      pool.schedule([crew, drain = &drain, queue = &queue] { crew->Help(drain, queue); });
    }
  } catch (const std::bad_alloc&) {
    // Fewer helpers do the same work, and those already started must still be waited for.
  }
  crew->Work(drain, queue);
  crew->Dismiss();
}

}  // namespace tf_roi::cpu
