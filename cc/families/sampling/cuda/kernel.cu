// Each thread works out its own points' taps. That costs little beside reading their pixels, and
// needs neither shared memory nor a barrier.
#include "cc/cuda/runtime/transpose.h"
#include "cc/families/sampling/cuda/value_gradient.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

// On a multiprocessor. Left to itself, the compiler spills a few registers to fit one more.
constexpr int kLeastBlocks = 2;

// Zeros for a pixel outside the maps.
template <int kWidth, typename T, typename Tap>
TF_ROI_DEVICE Pack<T, kWidth> ReadPixel(const T* values, const Tap& tap, int64_t stride) {
  return tap.is_outside ? Pack<T, kWidth>{} : Pack<T, kWidth>::Load(values + tap.pixel * stride);
}

// A thread for `kWidth` sums.
template <typename T, int kWidth, typename Real = RealFor<T>>
__global__ void __launch_bounds__(kItemThreads, kLeastBlocks)
    SumKernel(const __grid_constant__ DevicePoints problem) {
  const int64_t offset = ItemIndex() * kWidth, row = offset / problem.channels;
  if (row >= problem.rows()) return;
  const T* values = problem.ValuesOf<T>(problem.PlaneOf(row)) + (offset - row * problem.channels);
  Real sums[kWidth] = {};
  for (int number = 0, in_row = 0; number < problem.num_levels; ++number) {
    for (const SampleLevel level = problem.Level(number); in_row < level.points_end; ++in_row) {
      const int64_t point = row * problem.point_count + in_row;
      const Real weight = problem.WeightOf<Real>(point);
      problem.ForEachTapOf<Real>(point, level.map, [&](const PointTap<Real, int>& tap) {
        ReadPixel<kWidth>(values, tap, problem.stride()).AddTo(tap.weight * weight, sums);
      });
    }
  }
  Pack<T, kWidth>::Store(sums, problem.SumsOf<T>(0) + offset);
}

// A thread for each point, which reads `kWidth` channels at a time.
template <typename T, int kWidth, typename Real = RealFor<T>>
__global__ void __launch_bounds__(kItemThreads, kLeastBlocks)
    PointGradientKernel(const __grid_constant__ DevicePoints problem) {
  const int64_t point = ItemIndex();
  if (point >= problem.count()) return;
  const int64_t row = point / problem.point_count;
  const T *values = problem.ValuesOf<T>(problem.PlaneOf(row)), *upstream = problem.SumsOf<T>(row);
  const Extent<int> map = problem.MapOf(static_cast<int>(point - row * problem.point_count));
  PointSlopes<Real> slopes;
  problem.ForEachTapOf<Real>(point, map, [&](const PointTap<Real, int>& tap) {
    Real product = 0;
    TF_ROI_UNROLL_BY(2)
    for (int64_t channel = 0; channel < problem.channels; channel += kWidth) {
      Real pixel[kWidth], gradient[kWidth];
      ReadPixel<kWidth>(values + channel, tap, problem.stride()).Unpack(pixel);
      Pack<T, kWidth>::Load(upstream + channel).Unpack(gradient);
      TF_ROI_UNROLL
      for (int i = 0; i < kWidth; ++i) product = MultiplyAdd(pixel[i], gradient[i], product);
    }
    slopes.Add(tap, product);
  });
  const Position<Real> of_point = slopes.OfPoint(problem.WeightOf<Real>(point));
  Real* gradient = static_cast<Real*>(problem.points_gradient) + point * problem.rule.stencil.axes;
  gradient[0] = of_point.x, gradient[1] = of_point.y;
  if (problem.rule.stencil.axes == 3) gradient[2] = of_point.z;
  if (problem.weights) static_cast<Real*>(problem.weights_gradient)[point] = slopes.of_weight();
}

Status LaunchChannelsLast(Pass pass, const SampleProblem& given, const Context& context) {
  DevicePoints problem{};
  TF_ROI_RETURN_IF_ERROR(problem.Open(given, context));
  const bool is_aligned = IsPackAligned(problem.values) && IsPackAligned(problem.sums);
  return DispatchPacks(problem.dtype, problem.channels, is_aligned, [&](auto value, auto width) {
    using T = decltype(value);
    constexpr int kWidth = decltype(width)::value;
    if (pass == Pass::kBackward) return LaunchValueGradient<T, kWidth>(problem, context);
    if (pass == Pass::kPositions) {
      return LaunchItems(context, PointGradientKernel<T, kWidth>, problem.count(), problem);
    }
    const int64_t packs = problem.rows() * problem.channels / kWidth;
    return LaunchItems(context, SumKernel<T, kWidth>, packs, problem);
  });
}

Status Run(Pass pass, const SampleProblem& given, const Context& context) {
  SampleProblem problem = given;
  const auto launch = [&] { return LaunchChannelsLast(pass, problem, context); };
  if (!problem.NeedsTransposing()) return launch();
  return WithChannelsLast(problem.Operands(pass), problem.channels, context, launch);
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
