#include "cc/operator/kernel.h"

#include <vector>

#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/runtime/thread_pool.h"
#include "cc/families/overlap/cpu/overlap_loops.h"

namespace tf_roi::cpu {
namespace {

template <typename Figure, typename Real>
void MeasureOneByOne(const OverlapSettings& settings, const Panel<Real>& panel, Real* result) {
  std::vector<Figure> sides[2];
  for (int64_t row = 0; row < panel.rows; ++row) {
    for (const int input : {0, 1}) {
      if (row > 0 && panel.row_strides[input] == 0) continue;
      const Real* numbers = panel.inputs[input] + row * panel.row_strides[input];
      sides[input].resize(panel.advances[input] ? panel.columns : 1);
      for (Figure& figure : sides[input]) {
        figure = ReadFigure<Figure>(settings.format, numbers);
        numbers += settings.format.columns();
      }
    }
    for (int at = 0; at < panel.columns; ++at) {
      result[row * panel.stride + at] = OverlapOfFigures(
          settings.mode, sides[0][at * panel.advances[0]], sides[1][at * panel.advances[1]]);
    }
  }
}

template <typename Figure, typename Real = RealOf<Figure>>
void MeasureAll(const OverlapProblem& problem, const ThreadPool& pool) {
  constexpr int64_t kPairsOfTask = 1 << 16;
  const BoxBroadcast& pairs = problem.pairs;
  if (pairs.count == 0) return;
  const BoxBroadcast::Dim across = pairs.dims[0];
  const BoxBroadcast::Dim down = pairs.rank > 1 ? pairs.dims[1] : BoxBroadcast::Dim{1, {}};
  const int64_t width = Min<int64_t>(across.size, Panel<Real>::kMaxColumns);
  const int64_t height = Min(down.size, kPairsOfTask / width);
  const int64_t strips = CeilDiv(across.size, width), bands = CeilDiv(down.size, height);
  const int64_t matrices = pairs.count / (across.size * down.size);
  auto measure = ActiveLoops<OverlapLoops<Real>>().measure;
  if constexpr (!kIsUpright<Figure>) measure = MeasureOneByOne<Figure, Real>;
  const double cost = kIsUpright<Figure> ? kCostOfPair : 10 * kCostOfPair;
  AdviseHugePages(problem.result, pairs.count * sizeof(Real));
  const auto run_panel = [&](int64_t task) {
    const int64_t left = task % strips * width, top = task / strips % bands * height;
    const int64_t first = (task / strips / bands * down.size + top) * across.size + left;
    int64_t offsets[BoxBroadcast::kInputs];
    pairs.Locate(first, offsets);
    const Panel<Real> panel{{static_cast<const Real*>(problem.inputs[0]) + offsets[0],
                             static_cast<const Real*>(problem.inputs[1]) + offsets[1]},
                            {across.strides[0] != 0, across.strides[1] != 0},
                            {down.strides[0], down.strides[1]},
                            Min(height, down.size - top),
                            static_cast<int>(Min(width, across.size - left)),
                            across.size};
    measure(problem, panel, static_cast<Real*>(problem.result) + first);
  };
  ParallelRuns(pool, matrices * bands * strips, cost * width * height,
               [&](int64_t task, int64_t end) {
                 while (task < end) run_panel(task++);
               });
}

Status Run(Pass, const OverlapProblem& problem, const ThreadPool& pool) {
  DispatchFigure(problem.is_float64, problem.format,
                 [&](auto figure) { MeasureAll<decltype(figure)>(problem, pool); });
  return {};
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
