#include "cc/families/box_coder/cpu/coder_loops.h"

#include <utility>

#include "cc/cpu/simd/vector_math.h"

namespace tf_roi::cpu {
namespace {

using Floats = VectorMath::Floats;
constexpr int kLanes = kFullLanes<float>;
constexpr int kGroup = kLanes / 2;  // The boxes in two vectors.

// Turns two vectors of whole boxes into one of first numbers and one of second numbers, and back.
// Both axes then share each instruction, and no lane idles.
template <int... kLane>
TF_ROI_INLINE Pair<Floats> Regroup(Floats a, Floats b, std::integer_sequence<int, kLane...>) {
  return {Shuffle<(kLane % 4 / 2 * kLanes + kLane / 4 * 4 + kLane % 2)...>(a, b),
          Shuffle<(kLane % 4 / 2 * kLanes + kLane / 4 * 4 + kLane % 2 + 2)...>(a, b)};
}

TF_ROI_INLINE Pair<Floats> LoadGroup(const float* from) {
  return Regroup(Load<kLanes>(from), Load<kLanes>(from + kLanes),
                 std::make_integer_sequence<int, kLanes>());
}

TF_ROI_INLINE void StoreGroup(Pair<Floats> pair, float* to) {
  const Pair<Floats> boxes =
      Regroup(pair.first, pair.second, std::make_integer_sequence<int, kLanes>());
  Store<kLanes>(boxes.first, to);
  Store<kLanes>(boxes.second, to + kLanes);
}

// Fills a group with `count` boxes, and then with copies of the last.
TF_ROI_INLINE void FillGroup(const float* from, int64_t count, float* group) {
  TF_ROI_UNROLL
  for (int box = 0; box < kGroup; ++box) {
    __builtin_memcpy(group + 4 * box, from + 4 * Min<int64_t>(box, count - 1), 4 * sizeof(float));
  }
}

// Each input holds at least a whole group.
template <bool kDecodes>
void CodeGroups(BoxCoder<float> coder, const BoxRun<float>& run) {
  coder.decodes = kDecodes;  // A constant, so that the loop holds one formula.
  const auto [rows, anchors, variance] = run.inputs;
  const auto [rows_advance, anchors_advance, variance_advances] = run.advances;
  float* const result = run.result;
  Pair<Floats> weights = coder.Weights(LoadGroup(variance));
  for (int64_t at = 0, end = 4 * run.count; at < end; at += 4 * kGroup) {
    if (variance_advances) weights = coder.Weights(LoadGroup(variance + at));
    StoreGroup(coder.Code<VectorMath>(LoadGroup(rows + at * rows_advance),
                                      LoadGroup(anchors + at * anchors_advance), weights),
               result + at);
  }
}

void Code(BoxCoder<float> coder, const BoxRun<float>& run) {
  const auto code_groups = coder.decodes ? CodeGroups<true> : CodeGroups<false>;
  alignas(kVectorBytes) float groups[CoderProblem::kInputs][4 * kGroup], last_results[4 * kGroup];
  const int64_t rest = run.count % kGroup;
  BoxRun<float> whole = run, last{{}, {}, last_results, kGroup};
  whole.count -= rest;
  for (int input = 0; input < CoderProblem::kInputs; ++input) {
    last.inputs[input] = groups[input];
    if (!run.advances[input]) {
      FillGroup(run.inputs[input], 1, groups[input]);
      whole.inputs[input] = groups[input];
    } else if (rest > 0) {
      FillGroup(run.inputs[input] + 4 * whole.count, rest, groups[input]);
    }
  }
  if (whole.count > 0) code_groups(coder, whole);
  if (rest == 0) return;
  code_groups(coder, last);
  __builtin_memcpy(run.result + 4 * whole.count, last_results, 4 * rest * sizeof(float));
}

}  // namespace

template <Isa>
BoxCoderLoops BoxCoderLoops::For() {
  return {Code};
}

template BoxCoderLoops BoxCoderLoops::For<kThisIsa>();

}  // namespace tf_roi::cpu
