#include "cc/cuda/windows/windows.h"
#include "cc/families/max_pool/cuda/place.h"
#include "cc/families/max_pool/geometry.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

template <typename T, int kWidth>
__global__ void __launch_bounds__(kItemThreads, 1) PoolKernel(PoolProblem problem, bool finds) {
  const IndexedMaps& tensors = problem.tensors;
  const int64_t offset = ItemIndex() * kWidth, channels = tensors.channels;
  if (offset >= tensors.value_count()) return;
  const Place at(offset, tensors.pooled_rows, tensors.pooled_width, channels);
  ReduceWindow<kWidth>(
      static_cast<const T*>(tensors.maps) + at.image * tensors.pixels() * channels + at.channel,
      tensors.width, channels, problem.WindowAt(at.y, at.x),
      static_cast<T*>(tensors.values) + offset, tensors.indices.From(offset), finds);
}

// Each pixel gathers from the windows that cover it, so no atomics are needed.
template <typename T, int kWidth>
__global__ void __launch_bounds__(kItemThreads, 1) PoolGradientKernel(PoolProblem problem) {
  const IndexedMaps& tensors = problem.tensors;
  const int64_t offset = ItemIndex() * kWidth, channels = tensors.channels;
  if (offset >= tensors.map_count()) return;
  const Place at(offset, tensors.rows, tensors.width, channels);
  const int64_t first = at.image * tensors.pooled_pixels() * channels + at.channel;
  RealFor<T> sums[kWidth] = {};
  problem.Covering(at.y, at.x).ForEachPixel(tensors.pooled_width, [&](int number) {
    const int64_t window = first + number * channels;
    WindowGradient<T, kWidth>(static_cast<const T*>(tensors.values) + window,
                              tensors.indices.From(window))
        .AddShareOf(at.y * tensors.width + at.x, sums);
  });
  Pack<T, kWidth>::Store(sums, static_cast<T*>(tensors.maps) + offset);
}

Status LaunchPool(Pass pass, const PoolProblem& problem, const Context& context) {
  const IndexedMaps& tensors = problem.tensors;
  const bool aligned = IsPackAligned(tensors.maps) && IsPackAligned(tensors.values) &&
                       IsPackAligned(tensors.indices.data);
  return DispatchPacks(tensors.dtype, tensors.channels, aligned, [&](auto value, auto width) {
    using T = decltype(value);
    constexpr int kWidth = decltype(width)::value;
    if (pass == Pass::kBackward) {
      return LaunchItems(context, PoolGradientKernel<T, kWidth>, tensors.map_count() / kWidth,
                         problem);
    }
    return LaunchItems(context, PoolKernel<T, kWidth>, tensors.value_count() / kWidth, problem,
                       pass == Pass::kWinners);
  });
}

// With channels first, neighbouring threads take neighbouring windows, so nothing is transposed.
Status Run(Pass pass, const PoolProblem& problem, const Context& context) {
  return LaunchPool(pass, {problem.tensors.AsChannelsLast(), problem.z, problem.y, problem.x},
                    context);
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
