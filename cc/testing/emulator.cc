// Built without sanitizers, which must not see the scheduler's own state.
#include "cc/testing/emulator.h"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "cc/testing/meter.h"

// Null unless that sanitizer is in the process.
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void**, const void*, size_t);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void*, const void**, size_t*);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned);
[[gnu::weak]] void __tsan_switch_to_fiber(void*, unsigned);
[[gnu::weak]] void __tsan_acquire(void*);
[[gnu::weak]] void __tsan_release(void*);
// Likewise the driver double.
[[gnu::weak]] void TfRoiDriverRun(const void* stream, void (*work)(const void*), const void* state);
}

namespace tf_roi::emulator {

Index thread_index, block_index, block_size, grid_size;

namespace {

constexpr unsigned kWarp = 32;
constexpr size_t kStackBytes = 256 << 10;
constexpr unsigned kTsanNoSync = 1;

struct Fibre {
  enum State { kAtBarrier, kAtExchange, kDone };

  State state = kDone;
  const char* barrier = nullptr;
  unsigned given = 0;  // To an exchange.
  void* registers[5];
  const void* stack = nullptr;
  size_t stack_bytes = 0;
  void* tsan = nullptr;
};

const char* const skipped_barrier = std::getenv("TF_ROI_SKIP_BARRIER");
const char* const processes_text = std::getenv("TF_ROI_BLOCK_PROCESSES");
const unsigned block_processes = processes_text ? std::atoi(processes_text) : 1;
std::mutex one_launch;
Fibre scheduler;
std::deque<Fibre> fibres;  // Kept from one launch to the next.
Fibre* running = &scheduler;
const std::function<void()>* running_kernel;
// What threads release to and acquire from. Two take turns, so that a thread that is late to leave
// a barrier learns nothing from one that has reached the next.
char clocks[2];
unsigned epoch;
bool has_vote[2];  // Whether any thread voted at a barrier. They take turns likewise.
bool has_fenced;   // The thread that last ran.
unsigned exchanged[kWarp], votes;  // What the running warp last gave, by lane and as bits.

void Release() {
  if (__tsan_release) __tsan_release(&clocks[(epoch + 1) % 2]);
}

void Acquire() {
  if (__tsan_acquire) __tsan_acquire(&clocks[epoch % 2]);
}

[[noreturn]] void Fail(const char* problem) {
  std::fprintf(stderr, "CUDA emulator: %s in block %u\n", problem, block_index.x);
  std::abort();
}

void Leave(Fibre* to, void** fake_stack) {
  running = to;
  if (__sanitizer_start_switch_fiber)
    __sanitizer_start_switch_fiber(fake_stack, to->stack, to->stack_bytes);
  if (to->tsan) __tsan_switch_to_fiber(to->tsan, kTsanNoSync);
}

void Arrive(void* fake_stack) {
  if (!__sanitizer_finish_switch_fiber) return;
  const bool from_scheduler = running != &scheduler;
  __sanitizer_finish_switch_fiber(fake_stack, from_scheduler ? &scheduler.stack : nullptr,
                                  from_scheduler ? &scheduler.stack_bytes : nullptr);
}

[[gnu::noipa]] void Jump(Fibre* to) { __builtin_longjmp(to->registers, 1); }

// With the built-in jumps, since swapcontext makes a system call. `start` is for a new fibre.
[[gnu::noipa]] void SwitchTo(Fibre* to, ucontext_t* start = nullptr) {
  void* fake_stack = nullptr;
  if (__builtin_setjmp(running->registers) == 0) {
    Leave(to, &fake_stack);
    start ? static_cast<void>(setcontext(start)) : Jump(to);
  }
  Arrive(fake_stack);
}

void Wait(Fibre::State state) {
  running->state = state;
  SwitchTo(&scheduler);
}

void FibreMain() {
  Arrive(nullptr);
  while (true) {
    Wait(Fibre::kDone);
    Acquire();
    (*running_kernel)();
    Release();
  }
}

void AddFibre() {
  Fibre& fibre = fibres.emplace_back();
  ucontext_t start;
  getcontext(&start);
  fibre.stack = start.uc_stack.ss_sp = std::malloc(kStackBytes);
  fibre.stack_bytes = start.uc_stack.ss_size = kStackBytes;
  if (__tsan_create_fiber) fibre.tsan = __tsan_create_fiber(0);
  makecontext(&start, FibreMain, 0);
  SwitchTo(&fibre, &start);
}

// Until each of its threads is at a barrier or done. Returns its steps: from one vote to the next,
// those of its slowest lane.
int64_t RunWarp(unsigned first, unsigned end) {
  for (int64_t steps = 0;;) {
    unsigned waiting = 0;
    int64_t slowest = 0;
    for (unsigned thread = first; thread < end; ++thread) {
      thread_index.x = thread;
      SwitchTo(&fibres[thread]);
      // Lets the other blocks act on what it has published, before its own block goes on.
      if (std::exchange(has_fenced, false) && skipped_barrier && block_processes > 1)
        usleep(50'000);
      waiting += fibres[thread].state == Fibre::kAtExchange;
      slowest = std::max(slowest, std::exchange(meter::steps, 0));
    }
    steps += slowest;
    if (waiting == 0) return steps;
    if (waiting != kWarp) Fail("only part of a warp voted or shuffled");
    votes = 0;
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      exchanged[lane] = fibres[first + lane].given;
      votes |= exchanged[lane] << lane;
    }
  }
}

void RunBlock(unsigned threads) {
  do {
    ++epoch;
    has_vote[(epoch + 1) % 2] = false;
    // Backwards, like the blocks, since the obvious order hides the most mistakes.
    for (unsigned warp = (threads + kWarp - 1) / kWarp; warp-- > 0;) {
      meter::EndWarp(RunWarp(warp * kWarp, std::min(threads, (warp + 1) * kWarp)));
    }
    meter::PassBarrier();
    for (unsigned thread = 1; thread < threads; ++thread) {
      const Fibre &own = fibres[thread], &first = fibres[0];
      // The addresses first, since a sanitizer checks every byte that strcmp reads.
      if (own.state != first.state ||
          (own.state == Fibre::kAtBarrier && own.barrier != first.barrier &&
           std::strcmp(own.barrier, first.barrier))) {
        Fail("only part of the threads reached a barrier");
      }
    }
  } while (fibres[0].state != Fibre::kDone);
  meter::EndBlock();
}

void RunInTurn(unsigned blocks, unsigned threads) {
  meter::StartLaunch();
  for (block_index.x = blocks; block_index.x-- > 0;) RunBlock(threads);
  meter::EndLaunch();
}

// In processes, so that each has its own copy of the kernels' shared memory, which is static.
void RunSideBySide(unsigned blocks, unsigned threads) {
  std::vector<pid_t> children;
  for (unsigned first = 0; first < std::min(blocks, block_processes); ++first) {
    children.push_back(fork());
    if (children.back() < 0) Fail("a process could not be started");
    if (children.back() > 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // It may be waiting for a block that has failed.
    for (block_index.x = first; block_index.x < blocks; block_index.x += block_processes) {
      RunBlock(threads);
    }
    _exit(0);
  }
  for (const pid_t child : children) {
    int status = 0;
    if (waitpid(child, &status, 0) < 0 || status != 0) Fail("a block's process failed");
  }
}

void LogFirstLaunch(const void* kernel) {
  static const char* const path = std::getenv("TF_ROI_LAUNCH_LOG");
  static std::set<const void*> launched;
  Dl_info library;
  if (!path || !launched.insert(kernel).second || !dladdr(kernel, &library)) return;
  FILE* log = std::fopen(path, "a");
  if (!log) Fail("the launch log cannot be opened");
  std::fprintf(log, "%tx\n",
               static_cast<const char*>(kernel) - static_cast<const char*>(library.dli_fbase));
  std::fclose(log);
}

// Does `work` at once. Under the driver double, that logs the stream and opens device memory.
void OnStream(const void* stream, const std::function<void()>& work) {
  if (!TfRoiDriverRun) return work();
  TfRoiDriverRun(
      stream, [](const void* state) { (*static_cast<const std::function<void()>*>(state))(); },
      &work);
}

}  // namespace

int CountMultiprocessors() { return std::max<int>(block_processes, meter::multiprocessors); }

void Fill(const void* stream, void* data, int byte, size_t bytes) {
  const std::lock_guard lock(one_launch);
  OnStream(stream, [=] { std::memset(data, byte, bytes); });
  meter::Fill(data, bytes);
}

void RunGrid(const void* stream, unsigned blocks, unsigned threads, const void* address,
             const std::function<void()>& kernel) {
  const std::lock_guard lock(one_launch);
  LogFirstLaunch(address);
  if (__tsan_get_current_fiber) scheduler.tsan = __tsan_get_current_fiber();
  while (fibres.size() < threads) AddFibre();
  running_kernel = &kernel;
  grid_size.x = blocks;
  block_size.x = threads;
  Release();
  OnStream(stream, [=] { (block_processes > 1 ? RunSideBySide : RunInTurn)(blocks, threads); });
  ++epoch;
  Acquire();
}

void Barrier(const char* place) {
  if (skipped_barrier && std::strstr(place, skipped_barrier)) return;
  running->barrier = place;
  Release();
  Wait(Fibre::kAtBarrier);
  Acquire();
}

bool BarrierOr(const char* place, bool vote) {
  has_vote[(epoch + 1) % 2] |= vote;
  Barrier(place);
  return has_vote[epoch % 2];
}

unsigned Shuffle(unsigned value, unsigned from_lane) {
  running->given = value;
  Wait(Fibre::kAtExchange);
  return exchanged[from_lane];
}

void Fence() {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  has_fenced = true;
  meter::Fence();
}

unsigned Ballot(bool vote) {
  Shuffle(vote, 0);
  return votes;
}

}  // namespace tf_roi::emulator
