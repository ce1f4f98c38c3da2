#include "cc/testing/meter.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace tf_roi::meter {

int64_t steps = 0;
int multiprocessors = 1;

namespace {

// A GPU moves memory in sectors. A launch is charged once for each that it reads, and once for each
// that it writes, as if its cache were endless and then emptied.
constexpr int kSectorBytes = 32;

struct Sector {
  uint32_t written;  // A bit for each byte.
  uint16_t launch;   // The last that touched it.
  uint16_t is_read;

  // Writing a part means reading the rest.
  int Moves() const { return (written != 0) + (is_read || (written != 0 && written != ~0u)); }
};

// These two are as in benchmarks/gpu/counts.py.
struct Counts {
  int64_t steps;
  int64_t chain;
  int64_t bytes;
  int64_t float64_operations;
  int64_t hand_overs;
};

struct Setup {
  uintptr_t memory;  // All that counts as the device's.
  uint64_t memory_bytes;
  Sector* sectors;  // Zeros, one for each of that memory's.
  uintptr_t code;
  const uint16_t* float64_operations;  // Of each step, by its distance from `code`.
  void (*report)(const Counts*);
  int64_t multiprocessors;
};

// A fence and then a store hand a result over to other blocks. What led up to that, from the fence
// at which the block took over, cannot overlap with the hand-overs before and after it.
struct Block {
  int64_t chain;
  int64_t slowest_warp;    // Since the last barrier.
  int64_t chain_at_fence;  // At the barrier that followed it.
  int64_t serial_chain;
  int64_t fences;
  int64_t hand_overs;
  bool has_fenced;      // Since the last barrier.
  bool is_after_fence;  // With no load or store since.
};

Setup setup{};
uint16_t launch = 0;
Counts counts{};
Block block{};
std::vector<Block> blocks_that_hand_over;
int64_t blocks = 0;

void Touch(uintptr_t address, size_t bytes, bool writes) {
  uintptr_t at = address - setup.memory;
  if (at >= setup.memory_bytes) return;
  if (std::exchange(block.is_after_fence, false) && writes) {
    block.serial_chain += block.chain - block.chain_at_fence;
    ++block.hand_overs;
  }
  for (const uintptr_t end = at + bytes; at < end;) {
    Sector& sector = setup.sectors[at / kSectorBytes];
    const size_t first = at % kSectorBytes, count = std::min(end - at, kSectorBytes - first);
    if (sector.launch != launch) sector = {0, launch, false};
    counts.bytes -= sector.Moves() * kSectorBytes;
    if (writes) {
      sector.written |= ((uint64_t{1} << count) - 1) << first;
    } else if (sector.written != ~0u) {
      sector.is_read = true;
    }
    counts.bytes += sector.Moves() * kSectorBytes;
    at += count;
  }
}

}  // namespace

void StartLaunch() {
  steps = blocks = 0;
  counts = {};
  blocks_that_hand_over.clear();
  ++launch;
}

void EndWarp(int64_t warp_steps) {
  counts.steps += warp_steps;
  block.slowest_warp = std::max(block.slowest_warp, warp_steps);
  block.is_after_fence = false;
}

void PassBarrier() {
  block.chain += std::exchange(block.slowest_warp, 0);
  if (std::exchange(block.has_fenced, false)) block.chain_at_fence = block.chain;
}

void Fence() {
  ++block.fences;
  block.has_fenced = block.is_after_fence = true;
}

void EndBlock() {
  if (block.hand_overs > 0) {
    blocks_that_hand_over.push_back(block);
  } else {
    counts.chain = std::max(counts.chain, block.chain);
  }
  block = {};
  ++blocks;
}

// Where blocks take their work from a counter, the first to run here takes it all. On a GPU its
// fellows share the part that is not serial.
void EndLaunch() {
  for (const Block& own : blocks_that_hand_over) {
    const int64_t pieces = std::max<int64_t>(own.fences - own.hand_overs, 1);
    const int64_t fellows = std::min<int64_t>(blocks / blocks_that_hand_over.size(), pieces);
    counts.chain =
        std::max(counts.chain, own.serial_chain + (own.chain - own.serial_chain) / fellows);
    counts.hand_overs = std::max(counts.hand_overs, own.hand_overs);
  }
  if (setup.report) setup.report(&counts);
}

void Fill(const void* data, int64_t bytes) {
  StartLaunch();
  Touch(reinterpret_cast<uintptr_t>(data), bytes, true);
  EndLaunch();
}

extern "C" {

// Null ends the counting.
void TfRoiMeter(const void* given) {
  setup = given ? *static_cast<const Setup*>(given) : Setup{};
  multiprocessors = given ? setup.multiprocessors : 1;
  launch = 0;
}

// The calls that -fsanitize-coverage=trace-pc and -fsanitize=kernel-address put into the kernels.
void __sanitizer_cov_trace_pc() {
  ++steps;
  if (!setup.float64_operations) return;
  const auto caller = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  counts.float64_operations += setup.float64_operations[caller - setup.code];
}

#define TF_ROI_ACCESSES(bytes)                                                 \
  void __asan_load##bytes##_noabort(uintptr_t at) { Touch(at, bytes, false); } \
  void __asan_store##bytes##_noabort(uintptr_t at) { Touch(at, bytes, true); }
TF_ROI_ACCESSES(1)
TF_ROI_ACCESSES(2)
TF_ROI_ACCESSES(4)
TF_ROI_ACCESSES(8)
TF_ROI_ACCESSES(16)
void __asan_loadN_noabort(uintptr_t at, size_t bytes) { Touch(at, bytes, false); }
void __asan_storeN_noabort(uintptr_t at, size_t bytes) { Touch(at, bytes, true); }
void __asan_handle_no_return() {}
void __asan_before_dynamic_init(const char*) {}
void __asan_after_dynamic_init() {}

}  // extern "C"
}  // namespace tf_roi::meter
