// Kept boxes that can suppress the same candidates, in leaves of neighbours.
//
// A candidate is compared with the hulls of all leaves, a vector at a time, and then only with the
// boxes of those that can hold a suppressor. There is no tree above the leaves, so no order of the
// boxes can unbalance one.
#ifndef TF_ROI_CC_FAMILIES_SUPPRESSION_CPU_KEPT_BOXES_H_
#define TF_ROI_CC_FAMILIES_SUPPRESSION_CPU_KEPT_BOXES_H_

#include <algorithm>
#include <cmath>
#include <vector>

#include "cc/families/suppression/cpu/suppression_loops.h"

namespace tf_roi::cpu {

template <typename Figure, typename Real = RealOf<Figure>>
class KeptBoxes {
 public:
  bool Suppress(const SuppressionLoops<Real>& loops, const Figure& box, Real threshold) const {
    Leaves<Real> all = All();
    if constexpr (!kIsUpright<Figure>) all.exact = all.exact.Between(&box, figures_.data());
    return !leaves_.empty() && loops.suppresses(all, box, threshold);
  }

  void Add(const SuppressionLoops<Real>& loops, const Figure& box) {
    if (!(box.area > 0 && IsFinite(box.area))) return;  // It suppresses nothing.
    if (leaves_.empty()) leaves_.emplace_back();
    const int leaf = leaves_.size() == 1 ? 0 : loops.nearest(All(), box);
    Put(leaf, box, static_cast<int>(figures_.size()));
    if (!kIsUpright<Figure>) figures_.push_back(box);
    if (leaves_[leaf].size == kCapacity) Split(leaf);
  }

 private:
  static constexpr int kCapacity = Leaf<Real>::kCapacity, kHulls = Hulls<Real>::kCount;

  Leaves<Real> All() const {
    return {leaves_.data(), hulls_.data(), static_cast<int>(leaves_.size()), {}};
  }

  void Put(int number, const Box<Real>& box, int figure) {
    Leaf<Real>& leaf = leaves_[number];
    leaf.numbers[leaf.size] = figure;
    leaf.boxes.Set(leaf.size++, box);
    if (hulls_.empty()) return;
    Hulls<Real>& hulls = hulls_[number / kHulls];
    const int at = number % kHulls;
    const Box<Real> old = hulls.around[at];
    hulls.around.Set(at, {Min(old.x1, box.x1), Min(old.y1, box.y1), Max(old.x2, box.x2),
                          Max(old.y2, box.y2), Max(old.area, box.area)});
    hulls.least_area[at] = Min(hulls.least_area[at], box.area);
  }

  void Split(int number) {
    const int added = static_cast<int>(leaves_.size());
    leaves_.emplace_back();
    hulls_.resize(added / kHulls + 1);
    const Leaf<Real> full = leaves_[number];
    leaves_[number] = {};
    const Real* axes[] = {full.boxes.x1, full.boxes.y1, full.boxes.x2, full.boxes.y2};
    Real spreads[4];
    std::transform(axes, axes + 4, spreads, [](const Real* values) {
      Real least = values[0], most = values[0];
      for (int i = 1; i < kCapacity; ++i)
        least = Min(least, values[i]), most = Max(most, values[i]);
      return most - least;
    });
    const Real* values = axes[std::max_element(spreads, spreads + 4) - spreads];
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
    Real sums[4] = {};
    for (int i = 0; i < kCapacity / 2; ++i) {
      const Box<Real> box = from.boxes[chosen[i]];
      Put(number, box, from.numbers[chosen[i]]);
      sums[0] += box.x1, sums[1] += box.y1, sums[2] += box.x2, sums[3] += box.y2;
    }
    for (int i = 0; i < 4; ++i) hulls.typical[i][at] = sums[i] / (kCapacity / 2);
  }

  std::vector<Leaf<Real>> leaves_;
  std::vector<Hulls<Real>> hulls_;
  std::vector<Figure> figures_;  // Empty for upright boxes, of which the leaves hold all.
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_SUPPRESSION_CPU_KEPT_BOXES_H_
