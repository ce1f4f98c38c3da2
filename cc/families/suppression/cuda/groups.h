// Merging, once hard suppression has kept its boxes. Each row finds its group, and then each group
// finds its rows. So nothing is scattered, and the sums have one order.
#ifndef TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_GROUPS_H_
#define TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_GROUPS_H_

#include "cc/families/suppression/cuda/selection.h"
#include "cc/families/suppression/merging.h"

namespace tf_roi::cuda {

// By a whole warp, with a kept box in each lane.
template <typename Figure, typename Real = RealOf<Figure>>
TF_ROI_DEVICE int FindGroup(const SuppressionProblem& problem, const SuppressionImage<Real>& image,
                            const Labelled<Figure>* kept, uint32_t row) {
  const Labelled<Figure> own{image.template BoxOf<Figure>(row), image.LabelOf(row)};
  const Real threshold = image.iou_threshold();
  const int count = image.count();
  for (int first = 0; first < count; first += kWarp) {
    const int slot = first + threadIdx.x % kWarp;
    bool joins = slot < count && image.RowIn(slot) == row;
    if (slot < count && image.AreRivals(own.label, kept[slot].label) &&
        Meet(own.box, kept[slot].box)) {
      joins |= IntersectionOver(problem.divisor, own.box, kept[slot].box) > threshold;
    }
    if (unsigned lanes = __ballot_sync(kWholeWarp, joins)) return first + PopLowestBit(&lanes);
  }
  return -1;
}

// A warp for each row.
template <typename Figure>
__global__ void __launch_bounds__(kItemThreads)
    GroupKernel(const __grid_constant__ SuppressionProblem problem, const Labelled<Figure>* kept,
                int most_kept) {
  const int64_t warp = ItemIndex() / kWarp, number = warp / problem.boxes.rows;
  if (number >= problem.boxes.images) return;
  const SuppressionImage<RealOf<Figure>> image(problem, number);
  const int row = static_cast<int>(warp % problem.boxes.rows);
  const bool takes_part = row < image.rows() && image.template TakesPart<Figure>(row);
  const int slot = takes_part ? FindGroup(problem, image, kept + number * most_kept, row) : -1;
  if (threadIdx.x % kWarp == 0) image.groups().Set(row, slot);
}

// A warp for each axis of each kept box.
template <typename Members, typename Real>
__global__ void __launch_bounds__(kItemThreads)
    MergeKernel(const __grid_constant__ SuppressionProblem problem, int most_kept) {
  const BoxFormat format = problem.format;
  const int64_t warp = ItemIndex() / kWarp, box = warp / format.axes();
  if (box / most_kept >= problem.boxes.images) return;
  const SuppressionImage<Real> image(problem, box / most_kept);
  const int slot = static_cast<int>(box % most_kept), axis = static_cast<int>(warp % format.axes());
  if (slot >= image.count()) return;
  const int64_t kept_row = image.RowIn(slot), rows = image.rows();
  const IndexBuffer groups = image.groups();
  Members members{};
  TF_ROI_UNROLL_BY(4)
  for (int64_t row = threadIdx.x % kWarp; row < rows; row += kWarp) {
    if (groups[row] != slot || row == kept_row) continue;
    members = members.With(Members::Of(format, Member<Real>::At(image, format, row, axis)));
  }
  members = OverLanes(members, [](const Members& a, const Members& b) { return a.With(b); });
  if (threadIdx.x % kWarp != 0) return;
  members.MergeInto(format, Member<Real>::At(image, format, kept_row, axis),
                    image.BoxIn(slot) + axis);
}

// `kept` has `most_kept` places for each image.
template <typename Figure, typename Real = RealOf<Figure>>
Status MergeGroups(const SuppressionProblem& problem, const Labelled<Figure>* kept, int most_kept,
                   const Context& context) {
  const int64_t images = problem.boxes.images;
  TF_ROI_RETURN_IF_ERROR(LaunchItems(
      context, GroupKernel<Figure>, images * problem.boxes.rows * kWarp, problem, kept, most_kept));
  if (problem.merge == Merge::kBest) return {};
  const auto kernel = problem.merge == Merge::kUnion ? MergeKernel<UnionOfMembers<Real>, Real>
                                                     : MergeKernel<MeanOfMembers<Real>, Real>;
  return LaunchItems(context, kernel, images * most_kept * problem.format.axes() * kWarp, problem,
                     most_kept);
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_SUPPRESSION_CUDA_GROUPS_H_
