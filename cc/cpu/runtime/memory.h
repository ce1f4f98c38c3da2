// Scratch buffers, and how large results are written.
#ifndef TF_ROI_CC_CPU_RUNTIME_MEMORY_H_
#define TF_ROI_CC_CPU_RUNTIME_MEMORY_H_

#include <cstdint>
#include <memory>
#include <new>

#include "cc/core/base.h"

namespace tf_roi::cpu {

constexpr int64_t kCacheLine = 64;

// Asks for huge pages behind a buffer that is about to be written. A large fresh buffer otherwise
// spends more time in page faults than in the kernel that fills it.
void AdviseHugePages(void* data, int64_t bytes);

constexpr int64_t kLargerThanCache = 16 << 20;
inline bool IsLargerThanCache(int64_t bytes) { return bytes >= kLargerThanCache; }

// Whether `data` is made of whole cache lines, in pieces of `piece_bytes`.
bool IsWholeLines(const void* data, int64_t piece_bytes);

// Whether to write such `data` past the cache.
inline bool ShouldStream(const void* data, int64_t piece_bytes, int64_t total_bytes) {
  return IsLargerThanCache(total_bytes) && IsWholeLines(data, piece_bytes);
}

// The line at an offset from `data`, which need not exist. It goes into the first cache, or the
// second.
template <int kCache = 1>
TF_ROI_INLINE void Prefetch(const void* data, int64_t bytes) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(data) + bytes;
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, /*locality=*/4 - kCache);
}

// Brings a stream into the second cache at a steady pace, going forward (1) or backward (-1).
template <int kDirection = 1>
class Prefetcher {
 public:
  // It starts `lead` bytes from `data`, goes `pace` bytes with each advance, and stops at `end`.
  TF_ROI_INLINE Prefetcher(const void* data, int64_t lead, int64_t pace, int64_t end = INT64_MAX)
      : data_(data), lead_(lead), pace_(pace), end_(end), fetched_(lead), wanted_(lead) {}

  TF_ROI_INLINE void Advance() {
    for (wanted_ = Min(wanted_ + pace_, end_); fetched_ < wanted_; fetched_ += kCacheLine) {
      Prefetch<2>(data_, kDirection * fetched_);
    }
  }

  // For a reader that may jump. What it has passed is left out.
  TF_ROI_INLINE void KeepAheadOf(int64_t offset) {
    fetched_ = Max(fetched_, offset), wanted_ = Max(wanted_, offset + lead_);
  }

 private:
  const void* const data_;
  const int64_t lead_, pace_, end_;
  int64_t fetched_, wanted_;
};

// Makes this thread's streamed stores visible to the others.
void FinishStreaming();

// Uninitialised, and aligned to a cache line.
template <typename T>
class Scratch {
 public:
  explicit Scratch(int64_t size) : data_(static_cast<T*>(operator new(size * sizeof(T), kAlign))) {
    AdviseHugePages(get(), size * sizeof(T));
  }

  T* get() const { return data_.get(); }

 private:
  static constexpr std::align_val_t kAlign{kCacheLine};
  struct Free {
    void operator()(T* data) const { operator delete(data, kAlign); }
  };

  std::unique_ptr<T, Free> data_;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_RUNTIME_MEMORY_H_
