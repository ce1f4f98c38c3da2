#include "cc/cuda/runtime/launch.h"
#include "cc/families/overlap/formulas.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

constexpr int kPairsOfThread = 8;
constexpr int kSumThreads = 64;

// A warp takes a strip of the result's last axis, so that it finds its inputs once.
template <typename Figure, typename Real = RealOf<Figure>>
__global__ void __launch_bounds__(kItemThreads)
    OverlapKernel(const __grid_constant__ OverlapProblem problem, int64_t strips) {
  const BoxBroadcast::Dim& across = problem.pairs.dims[0];
  const int64_t warp = ItemIndex() / kWarp, row = warp / strips;
  if (row * across.size >= problem.pairs.count) return;
  int64_t offsets[BoxBroadcast::kInputs];
  problem.pairs.Locate(row * across.size, offsets);
  const int64_t left = (warp - row * strips) * kWarp * kPairsOfThread;
  const int64_t end = Min<int64_t>(left + kWarp * kPairsOfThread, across.size);
  TF_ROI_NO_UNROLL
  for (int64_t column = left + threadIdx.x % kWarp; column < end; column += kWarp) {
    const auto read = [&](int input) {
      return ReadFigure<Figure>(problem.format, static_cast<const Real*>(problem.inputs[input]) +
                                                    offsets[input] +
                                                    column * across.strides[input]);
    };
    static_cast<Real*>(problem.result)[row * across.size + column] =
        OverlapOfFigures(problem.mode, read(0), read(1));
  }
}

// A block for each box of one list. It sums over the other list in a fixed order.
template <typename Real>
__global__ void __launch_bounds__(kSumThreads)
    OverlapGradientKernel(const __grid_constant__ OverlapGradientProblem problem, int side) {
  __shared__ Real parts[kSumThreads][4];
  const int64_t matrix = blockIdx.x / problem.lengths[side];
  const int64_t own = blockIdx.x % problem.lengths[side];
  const Real* lists[2];
  problem.FindLists(matrix, lists);
  Real sums[4] = {};
  for (int64_t other = threadIdx.x; other < problem.lengths[1 - side]; other += kSumThreads) {
    const int64_t row = side == 0 ? own : other, column = side == 0 ? other : own;
    const Box<Real> a = ReadBox(problem.format, lists[0] + 4 * row);
    const Box<Real> b = ReadBox(problem.format, lists[1] + 4 * column);
    const Dual<Real> overlap = OverlapSlopes<Real>(
        problem.mode, side == 0, a, b, AspectAngle(problem.mode, a) - AspectAngle(problem.mode, b));
    const Real weight = problem.UpstreamOf<Real>(matrix)[row * problem.lengths[1] + column];
    TF_ROI_UNROLL
    for (int i = 0; i < 4; ++i) sums[i] += weight * overlap.slopes[i];
  }
  TF_ROI_UNROLL
  for (int i = 0; i < 4; ++i) parts[threadIdx.x][i] = sums[i];
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int thread = 1; thread < kSumThreads; ++thread) {
    TF_ROI_UNROLL
    for (int i = 0; i < 4; ++i) sums[i] += parts[thread][i];
  }
  WriteInFormat(problem.format, sums, problem.GradientOf<Real>(side, matrix) + 4 * own);
}

Status Run(Pass, const OverlapProblem& problem, const Context& context) {
  if (problem.pairs.count == 0) return {};
  const int64_t width = problem.pairs.dims[0].size;
  const int64_t strips = CeilDiv<int64_t>(width, kWarp * kPairsOfThread);
  return DispatchFigure(problem.is_float64, problem.format, [&](auto figure) {
    return LaunchItems(context, OverlapKernel<decltype(figure)>,
                       problem.pairs.count / width * strips * kWarp, problem, strips);
  });
}

Status RunGradient(Pass, const OverlapGradientProblem& problem, const Context& context) {
  const auto kernel =
      problem.is_float64 ? OverlapGradientKernel<double> : OverlapGradientKernel<float>;
  for (const int side : {0, 1}) {
    TF_ROI_RETURN_IF_ERROR(Launch(context, kernel, problem.matrices.count * problem.lengths[side],
                                  kSumThreads, problem, side));
  }
  return {};
}

const bool registered = RegisterKernel(Run) && RegisterKernel(RunGradient);

}  // namespace
}  // namespace tf_roi::cuda
