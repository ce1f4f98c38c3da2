// The gradient of box_iou. A task owns some boxes of one list, and sums over the whole of the other
// in a fixed order.
#include "cc/cpu/runtime/thread_pool.h"
#include "cc/families/overlap/cpu/overlap_loops.h"
#include "cc/families/overlap/slopes.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cpu {
namespace {

constexpr int64_t kOwned = 64;

template <typename Real>
struct OwnedBoxes {
  int side;
  int64_t first, count;
  const Real* lists[2];
  const Real* upstream;
};

template <typename Real>
void SumInVectors(const OverlapGradientProblem& problem, const OwnedBoxes<Real>& owned,
                  Real (*sums)[4]) {
  constexpr int64_t kMaxColumns = Panel<Real>::kMaxColumns;
  const bool of_rows = owned.side == 0;
  const int64_t rows = of_rows ? owned.count : problem.lengths[0], stride = problem.lengths[1];
  const int64_t top = of_rows ? owned.first : 0, end = of_rows ? stride : owned.first + owned.count;
  const auto add_slopes = ActiveLoops<OverlapLoops<Real>>().add_slopes;
  for (int64_t left = owned.first - top; rows > 0 && left < end; left += kMaxColumns) {
    const Panel<Real> panel{
        {owned.lists[0] + 4 * top, owned.lists[1] + 4 * left}, {false, true}, {4, 0}, rows,
        static_cast<int>(Min(kMaxColumns, end - left)),        stride};
    add_slopes(problem, panel, of_rows, owned.upstream + top * stride + left, sums);
  }
}

template <typename Figure, int kSide, typename Real = RealOf<Figure>>
void SumOneByOne(const OverlapGradientProblem& problem, const OwnedBoxes<Real>& owned,
                 Slopes<Figure>* sums) {
  const auto read = [&](int side, int64_t box) {
    return ReadFigure<Figure>(problem.format, owned.lists[side] + box * kColumnsOf<Figure>);
  };
  Figure figures[kOwned];
  for (int64_t i = 0; i < owned.count; ++i) figures[i] = read(kSide, owned.first + i);
  const int64_t strides[] = {problem.lengths[1], 1};
  for (int64_t at = 0; at < problem.lengths[1 - kSide]; ++at) {
    const Figure other = read(1 - kSide, at);
    const Real* weights = owned.upstream + at * strides[1 - kSide] + owned.first * strides[kSide];
    for (int64_t i = 0; i < owned.count; ++i) {
      AddSlopes(problem.mode, kSide == 0, kSide == 0 ? figures[i] : other,
                kSide == 0 ? other : figures[i], Real{}, weights[i * strides[kSide]], sums[i]);
    }
  }
}

template <typename Figure, int kSide, typename Real = RealOf<Figure>>
void DifferentiateList(const OverlapGradientProblem& problem, const ThreadPool& pool) {
  const int64_t parts = CeilDiv(problem.lengths[kSide], kOwned);
  const auto run_part = [&](int64_t task) {
    const int64_t matrix = task / parts, first = task % parts * kOwned;
    OwnedBoxes<Real> owned{kSide,
                           first,
                           Min(kOwned, problem.lengths[kSide] - first),
                           {},
                           problem.UpstreamOf<Real>(matrix)};
    problem.FindLists(matrix, owned.lists);
    Slopes<Figure> sums[kOwned] = {};
    if constexpr (kIsUpright<Figure>) {
      SumInVectors(problem, owned, sums);
    } else {
      SumOneByOne<Figure, kSide>(problem, owned, sums);
    }
    for (int64_t i = 0; i < owned.count; ++i) {
      WriteInFormat(problem.format, sums[i], problem.GradientOf<Real>(kSide, matrix, first + i));
    }
  };
  ParallelRuns(pool, problem.matrices.count * parts,
               10 * kCostOfPair * kOwned * problem.lengths[1 - kSide],
               [&](int64_t task, int64_t end) {
                 while (task < end) run_part(task++);
               });
}

template <typename Figure, typename Real = RealOf<Figure>>
void DifferentiatePairs(const OverlapGradientProblem& problem, const ThreadPool& pool) {
  ParallelRuns(pool, problem.matrices.count, 100 * kCostOfPair, [&](int64_t pair, int64_t end) {
    for (; pair < end; ++pair) {
      const Real* boxes[2];
      problem.FindLists(pair, boxes);
      const Figure a = ReadFigure<Figure>(problem.format, boxes[0]);
      const Figure b = ReadFigure<Figure>(problem.format, boxes[1]);
      const Real turn = AspectAngle<Real>(problem.mode, a) - AspectAngle<Real>(problem.mode, b);
      DifferentiatePair(problem, pair, a, b, turn);
    }
  });
}

Status Run(Pass, const OverlapGradientProblem& problem, const ThreadPool& pool) {
  DispatchFigure(problem.is_float64, problem.format, [&](auto figure) {
    using Figure = decltype(figure);
    if (problem.has_single_pairs()) return DifferentiatePairs<Figure>(problem, pool);
    DifferentiateList<Figure, 0>(problem, pool);
    DifferentiateList<Figure, 1>(problem, pool);
  });
  return {};
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
