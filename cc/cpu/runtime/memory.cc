#include "cc/cpu/runtime/memory.h"

#include <sys/mman.h>
#include <unistd.h>

namespace tf_roi::cpu {

void AdviseHugePages(void* data, int64_t bytes) {
  constexpr int64_t kTwoHugePages = 4 << 20;
  if (bytes < kTwoHugePages) return;
  const uintptr_t page = sysconf(_SC_PAGESIZE), begin = reinterpret_cast<uintptr_t>(data);
  const uintptr_t first = (begin + page - 1) / page * page;
  // Only a hint: without huge pages the call fails and nothing changes.
  madvise(reinterpret_cast<void*>(first), (begin + bytes - first) / page * page, MADV_HUGEPAGE);
}

bool IsWholeLines(const void* data, int64_t piece_bytes) {
  return piece_bytes % kCacheLine == 0 && reinterpret_cast<uintptr_t>(data) % kCacheLine == 0;
}

void FinishStreaming() {
#ifdef __x86_64__
  __builtin_ia32_sfence();
#endif
}

}  // namespace tf_roi::cpu
