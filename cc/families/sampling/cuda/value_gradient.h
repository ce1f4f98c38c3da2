// The gradient of the values, without floating-point atomics. Three launches give each pixel a list
// of its taps, in whatever order the threads ran. The last adds up each list in a way that does not
// depend on that order.
#ifndef TF_ROI_CC_FAMILIES_SAMPLING_CUDA_VALUE_GRADIENT_H_
#define TF_ROI_CC_FAMILIES_SAMPLING_CUDA_VALUE_GRADIENT_H_

#include "cc/cuda/runtime/packs.h"
#include "cc/families/sampling/cuda/orderless_sum.h"
#include "cc/families/sampling/cuda/points.h"

namespace tf_roi::cuda {

template <typename Real>
struct alignas(2 * sizeof(Real)) ListedTap {
  Real weight;
  int query;
};

// Each plane has room for all its taps, and a list is a part of that room.
struct PixelLists {
  int64_t room;
  int* used;    // [planes], of the room.
  int* begins;  // [planes, pixels]
  int* ends;    // Likewise. At first each list's length, and then its end so far.
  void* taps;

  template <typename Real>
  TF_ROI_DEVICE ListedTap<Real>* TapsOf(int64_t plane) const {
    return static_cast<ListedTap<Real>*>(taps) + plane * room;
  }
};

// A thread for each point. It only counts, unless it `fills`.
template <typename Real>
__global__ void __launch_bounds__(kItemThreads)
    ListKernel(const __grid_constant__ DevicePoints problem, PixelLists lists, bool fills) {
  const int64_t point = ItemIndex();
  if (point >= problem.count()) return;
  const int64_t row = point / problem.point_count, plane = problem.PlaneOf(row);
  const int query = static_cast<int>(row / problem.heads % problem.queries);
  const Real weight = problem.WeightOf<Real>(point);
  const Extent<int> map = problem.MapOf(static_cast<int>(point - row * problem.point_count));
  problem.ForEachTapOf<Real>(point, map, [&](const PointTap<Real, int>& tap) {
    if (tap.is_outside) return;
    const int place = atomicAdd(lists.ends + plane * problem.pixels + tap.pixel, 1);
    if (fills) lists.TapsOf<Real>(plane)[place] = {tap.weight * weight, query};
  });
}

// A thread takes room for this many lists at once, since the atomics of a plane wait in line.
constexpr int kPlacedAtOnce = 32;

static __global__ void __launch_bounds__(kItemThreads)
    PlaceKernel(int64_t planes, int pixels, PixelLists lists) {
  const int64_t runs = CeilDiv<int64_t>(pixels, kPlacedAtOnce), plane = ItemIndex() / runs;
  if (plane >= planes) return;
  const int64_t first = plane * pixels + ItemIndex() % runs * kPlacedAtOnce;
  const int64_t end = Min(first + kPlacedAtOnce, (plane + 1) * pixels);
  int length = 0;
  for (int64_t at = first; at < end; ++at) length += lists.ends[at];
  int place = atomicAdd(lists.used + plane, length);
  for (int64_t at = first; at < end; ++at) {
    const int own = lists.ends[at];
    lists.begins[at] = lists.ends[at] = place;
    place += own;
  }
}

// A thread for `kWidth` values.
template <typename T, int kWidth, typename Real = RealFor<T>>
__global__ void __launch_bounds__(kItemThreads)
    GatherKernel(const __grid_constant__ DevicePoints problem, PixelLists lists) {
  const int64_t offset = ItemIndex() * kWidth, stride = problem.stride();
  const int64_t pixel = offset / stride, image = pixel / problem.pixels;
  if (image >= problem.images) return;
  const int64_t in_pixel = offset - pixel * stride;
  const int64_t plane = image * problem.heads + in_pixel / problem.channels;
  const int64_t list = (plane - image) * problem.pixels + pixel;
  const T* upstream = problem.SumsOf<T>(image * problem.queries * problem.heads) + in_pixel;
  const ListedTap<Real>* taps = lists.TapsOf<Real>(plane);
  const int begin = lists.begins[list], end = lists.ends[list];

  OrderlessSum<Real> sums[kWidth];
  const auto for_each_term = [&](auto&& visit) {
    TF_ROI_UNROLL_BY(4)
    for (int at = begin; at < end; ++at) {
      const ListedTap<Real> tap = taps[at];
      Real gradient[kWidth];
      Pack<T, kWidth>::Load(upstream + tap.query * stride).Unpack(gradient);
      TF_ROI_UNROLL
      for (int i = 0; i < kWidth; ++i) visit(sums[i], tap.weight * gradient[i]);
    }
  };
  for_each_term([](OrderlessSum<Real>& sum, Real term) { sum.Survey(term); });
  TF_ROI_UNROLL
  for (int i = 0; i < kWidth; ++i) sums[i].EndSurvey();
  for_each_term([](OrderlessSum<Real>& sum, Real term) { sum.Add(term); });
  Real totals[kWidth];
  TF_ROI_UNROLL
  for (int i = 0; i < kWidth; ++i) totals[i] = sums[i].total();
  Pack<T, kWidth>::Store(totals, static_cast<T*>(problem.values) + offset);
}

template <typename Real>
Status ListTaps(const DevicePoints& problem, const Context& context, PixelLists* lists) {
  const int64_t planes = problem.planes(), count = planes * problem.pixels;
  ListedTap<Real>* taps;
  lists->room = problem.taps_of_plane();
  TF_ROI_RETURN_IF_ERROR(Allocate(context, planes * lists->room, &taps));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, count, &lists->begins));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, count + planes, &lists->ends));
  TF_ROI_RETURN_IF_ERROR(Clear(context, lists->ends, (count + planes) * sizeof(int)));
  lists->taps = taps, lists->used = lists->ends + count;
  TF_ROI_RETURN_IF_ERROR(
      LaunchItems(context, ListKernel<Real>, problem.count(), problem, *lists, /*fills=*/false));
  TF_ROI_RETURN_IF_ERROR(LaunchItems(context, PlaceKernel,
                                     planes * CeilDiv<int64_t>(problem.pixels, kPlacedAtOnce),
                                     planes, problem.pixels, *lists));
  return LaunchItems(context, ListKernel<Real>, problem.count(), problem, *lists, /*fills=*/true);
}

template <typename T, int kWidth>
Status LaunchValueGradient(const DevicePoints& problem, const Context& context) {
  PixelLists lists;
  TF_ROI_RETURN_IF_ERROR(ListTaps<RealFor<T>>(problem, context, &lists));
  const int64_t values = problem.planes() * problem.pixels * problem.channels;
  return LaunchItems(context, GatherKernel<T, kWidth>, values / kWidth, problem, lists);
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_SAMPLING_CUDA_VALUE_GRADIENT_H_
