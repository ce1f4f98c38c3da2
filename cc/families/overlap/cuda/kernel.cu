#include "cc/cuda/runtime/table.h"
#include "cc/cuda/runtime/warp.h"
#include "cc/families/overlap/slopes.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

constexpr int kPairsOfThread = 8;
constexpr int kSumThreads = 4 * kWarp;

template <typename Real>
struct AspectAngleOf {
  BoxFormat format;
  const Real* numbers;

  TF_ROI_DEVICE Real operator()(int64_t box) const {
    return AspectAngle(OverlapMode::kCiou, ReadBox(format, numbers + 4 * box));
  }
};

// One of the two tensors of boxes.
template <typename Figure, typename Real = RealOf<Figure>>
struct Input {
  const Real* numbers = nullptr;
  Figures<Figure> figures;
  const Real* aspect_angles = nullptr;  // For ciou.

  Status Open(const Context& context, const OverlapSettings& settings, const void* data,
              int64_t count) {
    numbers = static_cast<const Real*>(data);
    if (settings.mode == OverlapMode::kCiou) {
      const AspectAngleOf<Real> angle_of{settings.format, numbers};
      TF_ROI_RETURN_IF_ERROR(MakeTable(context, count, angle_of, &aspect_angles));
    }
    return figures.Open(context, settings.format, data, count);
  }

  TF_ROI_DEVICE Real AspectAngleAt(const Real* box) const {
    return kIsUpright<Figure> && aspect_angles ? aspect_angles[(box - numbers) / 4] : 0;
  }
};

// A warp takes a strip of the result's last axis, so that it finds its inputs once.
template <typename Figure, typename Real = RealOf<Figure>>
__global__ void __launch_bounds__(kItemThreads)
    OverlapKernel(const __grid_constant__ OverlapProblem problem, Input<Figure> first,
                  Input<Figure> second, int64_t strips) {
  const BoxBroadcast::Dim& across = problem.pairs.dims[0];
  const int64_t warp = ItemIndex() / kWarp, row = warp / strips;
  if (row * across.size >= problem.pairs.count) return;
  int64_t offsets[BoxBroadcast::kInputs];
  problem.pairs.Locate(row * across.size, offsets);
  const int64_t left = (warp - row * strips) * kWarp * kPairsOfThread;
  const int64_t end = Min<int64_t>(left + kWarp * kPairsOfThread, across.size);
  TF_ROI_NO_UNROLL
  for (int64_t column = left + threadIdx.x % kWarp; column < end; column += kWarp) {
    const Real* own = first.numbers + offsets[0] + column * across.strides[0];
    const Real* other = second.numbers + offsets[1] + column * across.strides[1];
    const Figure a = first.figures.At(own), b = second.figures.At(other);
    Real& result = static_cast<Real*>(problem.result)[row * across.size + column];
    if constexpr (kIsUpright<Figure>) {
      const Real turn = first.AspectAngleAt(own) - second.AspectAngleAt(other);
      result = Overlap<Real>(problem.mode, a, b, turn);
    } else {
      result = OverlapOfFigures(problem.mode, a, b);
    }
  }
}

// A block for each box of list `kSide`. It sums over the other list in a fixed order.
template <typename Figure, int kSide, typename Real = RealOf<Figure>>
__global__ void __launch_bounds__(kSumThreads)
    OverlapGradientKernel(const __grid_constant__ OverlapGradientProblem problem,
                          Input<Figure> first, Input<Figure> second) {
  constexpr int kColumns = kColumnsOf<Figure>;
  __shared__ Real parts[kSumThreads / kWarp][kColumns];
  const int64_t matrix = blockIdx.x / problem.lengths[kSide];
  const int64_t own = blockIdx.x % problem.lengths[kSide];
  const Real* lists[2];
  problem.FindLists(matrix, lists);
  Slopes<Figure> sums = {};
  for (int64_t other = threadIdx.x; other < problem.lengths[1 - kSide]; other += kSumThreads) {
    const int64_t row = kSide == 0 ? own : other, column = kSide == 0 ? other : own;
    const Real *a = lists[0] + kColumns * row, *b = lists[1] + kColumns * column;
    AddSlopes(problem.mode, kSide == 0, first.figures.At(a), second.figures.At(b),
              first.AspectAngleAt(a) - second.AspectAngleAt(b),
              problem.UpstreamOf<Real>(matrix)[row * problem.lengths[1] + column], sums);
  }
  TF_ROI_UNROLL
  for (int i = 0; i < kColumns; ++i) {
    sums[i] = OverLanes(sums[i], [](Real a, Real b) { return a + b; });
    if (threadIdx.x % kWarp == 0) parts[threadIdx.x / kWarp][i] = sums[i];
  }
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int warp = 1; warp < kSumThreads / kWarp; ++warp) {
    TF_ROI_UNROLL
    for (int i = 0; i < kColumns; ++i) sums[i] += parts[warp][i];
  }
  WriteInFormat(problem.format, sums, problem.GradientOf<Real>(kSide, matrix, own));
}

template <typename Figure, typename Real = RealOf<Figure>>
__global__ void __launch_bounds__(kItemThreads)
    PairGradientKernel(const __grid_constant__ OverlapGradientProblem problem, Input<Figure> first,
                       Input<Figure> second) {
  if (ItemIndex() >= problem.matrices.count) return;
  const Real* boxes[2];
  problem.FindLists(ItemIndex(), boxes);
  DifferentiatePair(problem, ItemIndex(), first.figures.At(boxes[0]), second.figures.At(boxes[1]),
                    first.AspectAngleAt(boxes[0]) - second.AspectAngleAt(boxes[1]));
}

template <typename Figure>
Status LaunchOverlap(const OverlapProblem& problem, const Context& context) {
  Input<Figure> inputs[2];
  for (const int side : {0, 1}) {
    const int64_t count = problem.pairs.LastOffset(side) / problem.format.columns() + 1;
    TF_ROI_RETURN_IF_ERROR(inputs[side].Open(context, problem, problem.inputs[side], count));
  }
  const int64_t width = problem.pairs.dims[0].size;
  const int64_t strips = CeilDiv<int64_t>(width, kWarp * kPairsOfThread);
  return LaunchItems(context, OverlapKernel<Figure>, problem.pairs.count / width * strips * kWarp,
                     problem, inputs[0], inputs[1], strips);
}

template <typename Figure>
Status LaunchGradient(const OverlapGradientProblem& problem, const Context& context) {
  Input<Figure> inputs[2];
  for (const int side : {0, 1}) {
    const int64_t lists = problem.matrices.LastOffset(side) / kColumnsOf<Figure> + 1;
    TF_ROI_RETURN_IF_ERROR(
        inputs[side].Open(context, problem, problem.inputs[side], lists * problem.lengths[side]));
  }
  if (problem.has_single_pairs()) {
    return LaunchItems(context, PairGradientKernel<Figure>, problem.matrices.count, problem,
                       inputs[0], inputs[1]);
  }
  for (const int side : {0, 1}) {
    const auto kernel =
        side == 0 ? OverlapGradientKernel<Figure, 0> : OverlapGradientKernel<Figure, 1>;
    TF_ROI_RETURN_IF_ERROR(Launch(context, kernel, problem.matrices.count * problem.lengths[side],
                                  kSumThreads, problem, inputs[0], inputs[1]));
  }
  return {};
}

Status Run(Pass, const OverlapProblem& problem, const Context& context) {
  if (problem.pairs.count == 0) return {};
  return DispatchFigure(problem.is_float64, problem.format, [&](auto figure) {
    return LaunchOverlap<decltype(figure)>(problem, context);
  });
}

Status RunGradient(Pass, const OverlapGradientProblem& problem, const Context& context) {
  if (problem.matrices.count == 0) return {};
  return DispatchFigure(problem.is_float64, problem.format, [&](auto figure) {
    return LaunchGradient<decltype(figure)>(problem, context);
  });
}

const bool registered = RegisterKernel(Run) && RegisterKernel(RunGradient);

}  // namespace
}  // namespace tf_roi::cuda
