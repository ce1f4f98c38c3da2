// Scratch buffers, and how large results are written.
#ifndef TF_ROI_CC_CPU_RUNTIME_MEMORY_H_
#define TF_ROI_CC_CPU_RUNTIME_MEMORY_H_

#include <cstdint>
#include <memory>
#include <new>

namespace tf_roi::cpu {

constexpr int64_t kCacheLine = 64;

// Asks for huge pages behind a buffer that is about to be written. A large fresh buffer otherwise
// spends more time in page faults than in the kernel that fills it.
void AdviseHugePages(void* data, int64_t bytes);

constexpr int64_t kLargerThanCache = 16 << 20;
inline bool IsLargerThanCache(int64_t bytes) { return bytes >= kLargerThanCache; }

// Whether to write `data`, made of pieces of `piece_bytes`, past the cache.
bool ShouldStream(const void* data, int64_t piece_bytes, int64_t total_bytes);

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
