// Keeps the memory of large results for the next call. The C library hands such blocks back to the
// system, which clears their pages before it gives them out again, and that takes as long as a
// kernel.
#ifndef TF_ROI_CC_CPU_RUNTIME_RESULT_CACHE_H_
#define TF_ROI_CC_CPU_RUNTIME_RESULT_CACHE_H_

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

namespace tf_roi::cpu {

// TF_ROI_CACHE_MB in bytes, or its default. Nothing if it is not a whole number of megabytes.
std::optional<int64_t> ResultCacheLimit();

class ResultCache {
 public:
  // `limit` bounds the bytes that are kept while no result uses them.
  explicit ResultCache(int64_t limit) : limit_(limit) {}
  ~ResultCache();

  bool Suits(int64_t bytes) const;
  // Aligned to a cache line. Null if there is no memory.
  void* Allocate(int64_t bytes);
  void Free(void* data);

 private:
  struct Block;

  Block* TakeIdle(int64_t bytes);
  void Trim(int64_t limit);

  const int64_t limit_;
  std::mutex mutex_;
  std::vector<Block*> idle_;  // The oldest first.
  int64_t idle_bytes_ = 0;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_RUNTIME_RESULT_CACHE_H_
