#include "cc/cpu/runtime/result_cache.h"

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <new>

#include "cc/cpu/runtime/memory.h"

namespace tf_roi::cpu {

std::optional<int64_t> ResultCacheLimit() {
  uint32_t megabytes = 512;
  const char* text = std::getenv("TF_ROI_CACHE_MB");
  if (text && *text) {
    const auto [end, error] = std::from_chars(text, text + std::strlen(text), megabytes);
    if (error != std::errc() || *end) return std::nullopt;
  }
  return int64_t{megabytes} << 20;
}

// The result follows it.
struct alignas(kCacheLine) ResultCache::Block {
  int64_t capacity;
};

ResultCache::~ResultCache() { Trim(0); }

bool ResultCache::Suits(int64_t bytes) const {
  constexpr int64_t kWorthKeeping = 1 << 20;
  return bytes >= kWorthKeeping && bytes <= limit_;
}

void* ResultCache::Allocate(int64_t bytes) {
  if (Block* block = TakeIdle(bytes)) return block + 1;
  void* memory;
  if (posix_memalign(&memory, alignof(Block), sizeof(Block) + bytes) == 0) {
    return new (memory) Block{bytes} + 1;
  }
  Trim(0);  // The caller may then try elsewhere.
  return nullptr;
}

void ResultCache::Free(void* data) {
  Block* block = static_cast<Block*>(data) - 1;
  {
    const std::lock_guard lock(mutex_);
    idle_.push_back(block);
    idle_bytes_ += block->capacity;
  }
  Trim(limit_);
}

// Box counts and image sizes vary from call to call, so a block may be somewhat too large.
ResultCache::Block* ResultCache::TakeIdle(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  auto best = idle_.end();
  int64_t capacity = bytes + bytes / 2;
  for (auto block = idle_.begin(); block != idle_.end(); ++block) {
    if ((*block)->capacity < bytes || (*block)->capacity > capacity) continue;
    best = block;
    capacity = (*block)->capacity;
  }
  if (best == idle_.end()) return nullptr;
  Block* block = *best;
  idle_.erase(best);
  idle_bytes_ -= capacity;
  return block;
}

void ResultCache::Trim(int64_t limit) {
  const std::lock_guard lock(mutex_);
  while (idle_bytes_ > limit) {
    idle_bytes_ -= idle_.front()->capacity;
    std::free(idle_.front());
    idle_.erase(idle_.begin());
  }
}

}  // namespace tf_roi::cpu
