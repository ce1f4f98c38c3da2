#include "cc/families/roi_align/cpu/plan.h"

#include <atomic>
#include <cstring>

#include "cc/cpu/runtime/memory.h"
#include "cc/families/roi_align/cpu/resample_loops.h"
#include "cc/families/roi_align/cpu/rotated_image_loops.h"

namespace tf_roi::cpu {
namespace {

constexpr const char* kNames[] = {"registers", "columns", "mixer", "streamed",
                                  "lattice",   "scatter", "axes"};
constexpr int kNotForced = -1;

std::atomic<int> forced{kNotForced};
std::atomic<const char*> last_reason{""};

bool HasImageLoops(const AlignProblem& problem) {
  return problem.boxes.format.kind == BoxFormat::kRotated && problem.dtype != Dtype::kFloat64;
}

// Only kRegisters, kMixer and kStreamed round alike. A box's result must not depend on the threads,
// the other boxes or the width of a channels-first slab, so the choice of the others must not.
Plan Choose(Pass pass, const AlignProblem& problem, bool is_wide) {
  const bool is_backward = pass == Pass::kBackward;
  const BoxFormat::Kind kind = problem.boxes.format.kind;
  const int bytes = DtypeBytes(problem.dtype);
  if (HasImageLoops(problem) && problem.channels <= kImageChannels) {
    if (is_backward) return {Plan::kScatter, "scatter: a table takes longer than the sums"};
    return {Plan::kLattice, "lattice: placing the samples takes longer than reading them"};
  }
  if (kind != BoxFormat::kRotated) {  // A rotated box's weights are no products of two axes.
    const int most_for_axes = is_backward ? 48 : kind == BoxFormat::kVolume ? 64 : 31;
    if (problem.channels <= most_for_axes) {
      return {Plan::kAxes, "axes: too few channels to fill the registers", false, problem.channels};
    }
  }
  if (problem.channels_first) return {Plan::kRegisters, "registers: they hold a slab"};
  if (kind != BoxFormat::kRotated && !is_backward && is_wide && bytes > 2) {
    return {Plan::kColumns, "columns: the registers cannot hold a pixel"};
  }
  if (is_backward && kind == BoxFormat::kUpright) {
    double size = 0;
    for (int i = 0; i < problem.num_levels; ++i) size += problem.levels[i].pixels();
    size *= 1.0 * problem.boxes.images * problem.channels * bytes;
    if (size >= kLargerThanCache && problem.channels % (kCacheLine / bytes) == 0) {
      return {Plan::kStreamed, "streamed: the gradient is larger than the cache", is_wide};
    }
  }
  if (is_backward && is_wide) return {Plan::kMixer, "mixer: the registers cannot hold a pixel"};
  return {Plan::kRegisters, "registers: nothing else is faster"};
}

bool CanRun(Plan::Loops loops, Pass pass, const AlignProblem& problem) {
  const bool has_axes = problem.boxes.format.kind != BoxFormat::kRotated;
  const bool is_backward = pass == Pass::kBackward;
  if (loops == Plan::kLattice) return HasImageLoops(problem) && !is_backward;
  if (loops == Plan::kScatter) return HasImageLoops(problem) && is_backward;
  if (loops == Plan::kColumns) return has_axes && !is_backward;
  if (loops == Plan::kMixer) return is_backward;
  if (loops == Plan::kStreamed) return has_axes && is_backward;
  return loops == Plan::kRegisters || has_axes;
}

}  // namespace

Plan ChoosePlan(Pass pass, const AlignProblem& problem) {
  const bool is_wide = problem.channels > DispatchDtype(problem.dtype, [](auto value) {
                         return ActiveLoops<ResampleLoops<decltype(value)>>().block_channels;
                       });
  const int wanted = forced;
  const Plan plan = wanted != kNotForced && CanRun(Plan::Loops(wanted), pass, problem)
                        ? Plan{Plan::Loops(wanted), kNames[wanted], is_wide}
                        : Choose(pass, problem, is_wide);
  last_reason.store(plan.why, std::memory_order_relaxed);
  return plan;
}

// For the tests and the benchmark. Every later call that can run these loops does. Any other name
// ends that.
extern "C" void TfRoiForcePlan(const char* name) {
  forced = kNotForced;
  for (int i = 0; i <= Plan::kAxes; ++i) {
    if (std::strcmp(name, kNames[i]) == 0) forced = i;
  }
}

extern "C" const char* TfRoiLastPlan() { return last_reason; }

}  // namespace tf_roi::cpu
