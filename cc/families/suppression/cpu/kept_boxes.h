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

template <typename Real>
class KeptBoxes {
 public:
  bool Suppress(const SuppressionLoops<Real>& loops, const Box<Real>& box, Real threshold) const {
    return !leaves_.empty() && loops.suppresses(All(), box, threshold);
  }

  void Add(const SuppressionLoops<Real>& loops, const Box<Real>& box) {
    if (!(box.area > 0 && IsFinite(box.area))) return;  // It suppresses nothing.
    if (leaves_.empty()) leaves_.emplace_back();
    const int leaf = leaves_.size() == 1 ? 0 : loops.nearest(All(), box);
    Put(leaf, box);
    if (leaves_[leaf].size == kCapacity) Split(leaf);
  }

 private:
  static constexpr int kCapacity = Leaf<Real>::kCapacity, kHulls = Hulls<Real>::kCount;

  Leaves<Real> All() const {
    return {leaves_.data(), hulls_.data(), static_cast<int>(leaves_.size())};
  }

  void Put(int number, const Box<Real>& box) {
    Leaf<Real>& leaf = leaves_[number];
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
    const BoxColumns<Real, kCapacity> full = leaves_[number].boxes;
    leaves_[number] = {};
    const Real* axes[] = {full.x1, full.y1, full.x2, full.y2};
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
  void Fill(int number, const BoxColumns<Real, kCapacity>& from, const int* chosen) {
    Hulls<Real>& hulls = hulls_[number / kHulls];
    const int at = number % kHulls;
    hulls.around.Set(at, from[*chosen]);
    hulls.least_area[at] = from.area[*chosen];
    Real sums[4] = {};
    for (int i = 0; i < kCapacity / 2; ++i) {
      const Box<Real> box = from[chosen[i]];
      Put(number, box);
      sums[0] += box.x1, sums[1] += box.y1, sums[2] += box.x2, sums[3] += box.y2;
    }
    for (int i = 0; i < 4; ++i) hulls.typical[i][at] = sums[i] / (kCapacity / 2);
  }

  std::vector<Leaf<Real>> leaves_;
  std::vector<Hulls<Real>> hulls_;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_SUPPRESSION_CPU_KEPT_BOXES_H_
