// A thread for each anchor. A block takes its image's boxes into shared memory, a batch at a time.
#include <math.h>

#include "cc/cuda/runtime/launch.h"
#include "cc/families/matching/problem.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

// IoUs are not negative, so their bits are in their order, and atomicMax can find the highest.
template <typename Real>
using IouBits = std::conditional_t<sizeof(Real) == 4, unsigned, unsigned long long>;

// The first pass writes the results, and each box's highest IoU if `highest` is given. The second
// makes objects of the anchors that reach it. In float64, nvcc would spill to fit another block.
template <typename Figure, bool kIsSecondPass, typename Real = RealOf<Figure>>
__global__ void __launch_bounds__(kItemThreads, sizeof(Real) == 8 ? 1 : 0)
    MatchKernel(const __grid_constant__ MatchProblem problem, int64_t blocks_of_image,
                IouBits<Real>* highest) {
  __shared__ Figure boxes[kItemThreads];
  __shared__ IouBits<Real> batch_highest[kItemThreads];
  const int64_t image = blockIdx.x / blocks_of_image;
  const int64_t row = blockIdx.x % blocks_of_image * kItemThreads + threadIdx.x;
  const int64_t anchor_count = problem.anchors.RealRows(image);
  const int64_t box_count = problem.boxes.RealRows(image);
  const bool is_real = row < anchor_count;
  const Figure anchor =
      is_real ? ReadFigure<Figure>(problem.format, problem.Anchor<Real>(image, row)) : Figure{};
  Real best = 0, all_areas = 0;  // The sum is NaN if a box is not finite.
  int64_t best_row = 0;
  bool reaches_highest = false;
  for (int64_t first = 0; first < box_count; first += kItemThreads) {
    const int size = static_cast<int>(Min<int64_t>(kItemThreads, box_count - first));
    const int own = threadIdx.x;
    const int64_t own_box = image * problem.boxes.rows + first + own;
    if (own < size) {
      boxes[own] = ReadFigure<Figure>(problem.format, problem.boxes.Row<Real>(0, own_box));
      batch_highest[own] = kIsSecondPass ? highest[own_box] : 0;
    }
    __syncthreads();
    for (int i = 0; i < size; ++i) {
      all_areas += boxes[i].area;
      if (!Meet(anchor, boxes[i])) continue;
      const Real iou = Iou(anchor, boxes[i]);
      if (!(iou > 0)) continue;
      if (iou > best) best = iou, best_row = first + i;
      if (kIsSecondPass) {
        reaches_highest |= BitCast<IouBits<Real>>(iou) == batch_highest[i];
      } else if (highest) {
        atomicMax(batch_highest + i, BitCast<IouBits<Real>>(iou));
      }
    }
    __syncthreads();
    if (!kIsSecondPass && own < size && batch_highest[own] > 0)
      atomicMax(highest + own_box, batch_highest[own]);
  }
  if (row >= problem.anchors.rows) return;
  const int64_t at = image * problem.anchors.rows + row;
  const bool is_bad = anchor_count < 0 ||
                      (is_real && (box_count < 0 || all_areas != all_areas || !IsUsable(anchor)));
  if (kIsSecondPass) {
    if (reaches_highest && !is_bad) problem.states.Set(at, kObject);
    return;
  }
  const int state = problem.Thresholds<Real>(all_areas > 0).template StateOf<int>(best);
  problem.indices.Set(at, is_bad ? 0 : best_row);
  problem.states.Set(at, is_real && !is_bad ? state : kIgnored);
  static_cast<Real*>(problem.ious)[at] = is_bad ? static_cast<Real>(NAN) : best;
}

template <typename Figure, typename Real = RealOf<Figure>>
Status Match(const MatchProblem& problem, const Context& context) {
  const int64_t blocks_of_image = CeilDiv<int64_t>(problem.anchors.rows, kItemThreads);
  const int64_t blocks = problem.boxes.images * blocks_of_image;
  const int64_t boxes = problem.keep_best ? problem.boxes.images * problem.boxes.rows : 0;
  IouBits<Real>* highest;
  TF_ROI_RETURN_IF_ERROR(Allocate(context, boxes, &highest));
  TF_ROI_RETURN_IF_ERROR(Clear(context, highest, boxes * sizeof(*highest)));
  TF_ROI_RETURN_IF_ERROR(Launch(context, MatchKernel<Figure, false>, blocks, kItemThreads, problem,
                                blocks_of_image, highest));
  if (boxes == 0) return {};
  return Launch(context, MatchKernel<Figure, true>, blocks, kItemThreads, problem, blocks_of_image,
                highest);
}

Status Run(Pass, const MatchProblem& problem, const Context& context) {
  return DispatchFigure(problem.is_float64, problem.format,
                        [&](auto figure) { return Match<decltype(figure)>(problem, context); });
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
