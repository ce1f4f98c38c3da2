#include "cc/testing/meter.h"

#include <algorithm>
#include <cstddef>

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

// As in benchmarks/gpu/counts.py.
struct Setup {
  uintptr_t memory;  // All that counts as the device's.
  uint64_t memory_bytes;
  Sector* sectors;  // Zeros, one for each of that memory's.
  uintptr_t code;
  const uint16_t* float64_operations;  // Of each step, by its distance from `code`.
  void (*report)(int64_t warp_steps, int64_t chain, int64_t bytes, int64_t float64_operations);
  int64_t multiprocessors;
};

Setup setup{};
uint16_t launch = 0;
int64_t moves = 0, float64_operations = 0;

void Touch(uintptr_t address, size_t bytes, bool writes) {
  uintptr_t at = address - setup.memory;
  if (at >= setup.memory_bytes) return;
  for (const uintptr_t end = at + bytes; at < end;) {
    Sector& sector = setup.sectors[at / kSectorBytes];
    const size_t first = at % kSectorBytes, count = std::min(end - at, kSectorBytes - first);
    if (sector.launch != launch) sector = {0, launch, false};
    moves -= sector.Moves();
    if (writes) {
      sector.written |= ((uint64_t{1} << count) - 1) << first;
    } else if (sector.written != ~0u) {
      sector.is_read = true;
    }
    moves += sector.Moves();
    at += count;
  }
}

}  // namespace

void StartLaunch() {
  steps = moves = float64_operations = 0;
  ++launch;
}

void EndLaunch(int64_t warp_steps, int64_t chain) {
  if (setup.report) setup.report(warp_steps, chain, moves * kSectorBytes, float64_operations);
}

void Fill(const void* data, int64_t bytes) {
  StartLaunch();
  Touch(reinterpret_cast<uintptr_t>(data), bytes, true);
  EndLaunch(0, 0);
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
  float64_operations += setup.float64_operations[caller - setup.code];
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
