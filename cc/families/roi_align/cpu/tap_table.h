// The memory of a TapMatrix. It is reused from box to box, so that it soon stops allocating.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_TAP_TABLE_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_TAP_TABLE_H_

#include <numeric>
#include <vector>

#include "cc/families/roi_align/cpu/tap_matrix.h"

namespace tf_roi::cpu {

template <typename Real>
class TapTable {
 public:
  void Clear() { starts_.assign(1, 0); }

  // Of the lines that have been ended.
  int64_t size() const { return starts_.back(); }

  Tap<Real>* WithRoom(size_t taps) {
    if (taps_.size() < taps) taps_.resize(2 * taps);
    return taps_.data();
  }

  void EndLine(int64_t size) { starts_.push_back(size); }

  TapMatrix<Real> matrix() const {
    return {starts_.data(), taps_.data(), static_cast<int>(starts_.size() - 1)};
  }

  // Gets a line for each of the `wanted` indices of `from`. Its taps are the lines of `from`, in
  // increasing order and numbered from `first_line`.
  TapMatrix<Real> Transpose(TapMatrix<Real> from, int first_line, Range wanted) {
    starts_.assign(wanted.size() + 1, 0);
    for (const Tap<Real>& tap : Taps<Real>{from.taps, from.taps + from.size()}) {
      if (wanted.Contains(tap.index)) ++starts_[tap.index - wanted.begin];
    }
    // A counting sort. Filling from the back turns each line's end into its start.
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    Tap<Real>* taps = WithRoom(size());
    for (int line = from.lines; line-- > 0;) {
      for (const Tap<Real>& tap : from[line]) {
        if (!wanted.Contains(tap.index)) continue;
        taps[--starts_[tap.index - wanted.begin]] = {first_line + line, tap.weight};
      }
    }
    return matrix();
  }

 private:
  std::vector<int64_t> starts_;
  std::vector<Tap<Real>> taps_;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_TAP_TABLE_H_
