// Kept boxes that can suppress the same candidates, in leaves of neighbours.
//
// A candidate is compared with the hulls of all leaves, a vector at a time, and then only with the
// boxes of those that can hold a suppressor. There is no tree above the leaves, so no order of the
// boxes can unbalance one.
#ifndef TF_ROI_CC_FAMILIES_SUPPRESSION_CPU_KEPT_BOXES_H_
#define TF_ROI_CC_FAMILIES_SUPPRESSION_CPU_KEPT_BOXES_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "cc/families/suppression/cpu/suppression_loops.h"

namespace tf_roi::cpu {

template <typename Figure, typename Real = RealOf<Figure>>
class KeptBoxes {
 public:
  bool Suppress(const SuppressionLoops<Real>& loops, const Figure& box,
                Rivalry<Real> rivalry) const {
    return !leaves_.empty() &&
           loops.any_suppressor(AllFor(box, rivalry.divisor), box, rivalry) != kNoSuppressor;
  }

  // How many boxes were added before the first that suppresses `box`, or kNoSuppressor.
  int FirstSuppressor(const SuppressionLoops<Real>& loops, const Figure& box,
                      Rivalry<Real> rivalry) const {
    if (leaves_.empty()) return kNoSuppressor;
    return loops.first_suppressor(AllFor(box, rivalry.divisor), box, rivalry);
  }

  void Add(const SuppressionLoops<Real>& loops, const Figure& box) {
    const int number = added_++;
    if (!kIsUpright<Figure>) figures_.push_back(box);
    if (!(box.area > 0 && IsFinite(box.area))) return;  // It suppresses nothing.
    if (leaves_.empty()) leaves_.emplace_back();
    const int leaf = leaves_.size() == 1 ? 0 : loops.nearest(AllFor(box), box);
    Put(leaf, box, DepthOf(box), number);
    if (leaves_[leaf].size == kCapacity) Split(leaf);
  }

 private:
  static constexpr int kCapacity = Leaf<Real>::kCapacity, kHulls = Hulls<Real>::kCount;
  static constexpr int kEdges = kIsUpright<Figure> ? 4 : 6;

  Leaves<Real> AllFor(const Figure& box, Divisor divisor = Divisor::kUnion) const {
    FigureIou<Real> figure_iou;
    if constexpr (!kIsUpright<Figure>) {
      figure_iou = figure_iou.Between(&box, figures_.data(), divisor);
    }
    return {leaves_.data(), hulls_.data(), static_cast<int>(leaves_.size()), figure_iou,
            DepthOf(box)};
  }

  static std::array<const Real*, 6> EdgesOf(const Leaf<Real>& leaf) {
    return {leaf.boxes.x1, leaf.boxes.y1,  leaf.boxes.x2,
            leaf.boxes.y2, leaf.depths.z1, leaf.depths.z2};
  }

  void Put(int number, const Box<Real>& box, Depth<Real> depth, int figure) {
    Leaf<Real>& leaf = leaves_[number];
    leaf.numbers[leaf.size] = figure;
    if (!kIsUpright<Figure>) leaf.depths.Set(leaf.size, depth);
    leaf.boxes.Set(leaf.size++, box);
    if (hulls_.empty()) return;
    Hulls<Real>& hulls = hulls_[number / kHulls];
    const int at = number % kHulls;
    const Box<Real> old = hulls.around[at];
    hulls.around.Set(at, {Min(old.x1, box.x1), Min(old.y1, box.y1), Max(old.x2, box.x2),
                          Max(old.y2, box.y2), Max(old.area, box.area)});
    hulls.least_area[at] = Min(hulls.least_area[at], box.area);
    if (!kIsUpright<Figure>) hulls.depths.Set(at, Cover(hulls.depths[at], depth));
  }

  void Split(int number) {
    const int added = static_cast<int>(leaves_.size());
    leaves_.emplace_back();
    hulls_.resize(added / kHulls + 1);
    const Leaf<Real> full = leaves_[number];
    leaves_[number] = {};
    const auto axes = EdgesOf(full);
    Real spreads[kEdges];
    std::transform(axes.begin(), axes.begin() + kEdges, spreads, [](const Real* values) {
      Real least = values[0], most = values[0];
      for (int i = 1; i < kCapacity; ++i)
        least = Min(least, values[i]), most = Max(most, values[i]);
      return most - least;
    });
    const Real* values = axes[std::max_element(spreads, spreads + kEdges) - spreads];
    int order[kCapacity];
    for (int i = 0; i < kCapacity; ++i) {
      int rank = 0;  // Counting has no branches to mispredict, as a sort would.
      for (int j = 0; j < kCapacity; ++j)
        rank += (values[j] < values[i]) | ((values[j] == values[i]) & (j < i));
      order[rank] = i;
    }
    Fill(number, full, order);
    Fill(added, full, order + kCapacity / 2);
  }

  // Gives an empty leaf the half of `from` that `chosen` lists.
  void Fill(int number, const Leaf<Real>& from, const int* chosen) {
    Hulls<Real>& hulls = hulls_[number / kHulls];
    const int at = number % kHulls;
    hulls.around.Set(at, from.boxes[*chosen]);
    hulls.least_area[at] = from.boxes.area[*chosen];
    hulls.depths.Set(at, from.depths[*chosen]);
    const auto axes = EdgesOf(from);
    Real sums[kEdges] = {};
    for (const int* i = chosen; i < chosen + kCapacity / 2; ++i) {
      Put(number, from.boxes[*i], from.depths[*i], from.numbers[*i]);
      for (int edge = 0; edge < kEdges; ++edge) sums[edge] += axes[edge][*i];
    }
    for (int edge = 0; edge < kEdges; ++edge)
      hulls.typical[edge][at] = sums[edge] / (kCapacity / 2);
  }

  int added_ = 0;
  std::vector<Leaf<Real>> leaves_;
  std::vector<Hulls<Real>> hulls_;
  std::vector<Figure> figures_;  // Empty for upright boxes, of which the leaves hold all.
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_SUPPRESSION_CPU_KEPT_BOXES_H_
