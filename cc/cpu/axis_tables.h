// Turns one axis of a box's sampling grid into the tables that RoIAlign's vector loops follow.
#ifndef TF_ROI_CC_CPU_AXIS_TABLES_H_
#define TF_ROI_CC_CPU_AXIS_TABLES_H_

#include <numeric>
#include <vector>

#include "cc/core/roi_align.h"
#include "cc/cpu/roi_align_loops.h"

namespace tf_roi::cpu {

// Reused from box to box, so that it soon stops allocating. A table lasts until the next call.
template <typename Real>
class AxisTables {
 public:
  const BinSamples<Real>* Samples(const AlignAxis<Real>& axis, Range bins) {
    samples_.clear();
    for (int bin = bins.begin; bin < bins.end; ++bin) samples_.push_back(axis.Bin(bin));
    return samples_.data();
  }

  // A line for each bin, whose taps are pixels.
  TapMatrix<Real> PixelsOfBins(const AlignAxis<Real>& axis, Range bins) {
    starts_.resize(bins.size() + 1);
    int64_t size = starts_[0] = 0;
    for (int line = 0; line < bins.size(); ++line) {
      const BinSamples<Real> samples = axis.Bin(bins.begin + line);
      Tap<Real>* taps = WithRoom(taps_, size + 2 * samples.count);
      samples.ForEachMeanTap([&](Tap<Real> tap) { taps[size++] = tap; });
      starts_[line + 1] = size;
    }
    return {starts_.data(), taps_.data(), bins.size()};
  }

  // The transpose: a line for each of `pixels`, whose taps are bins, in increasing order.
  TapMatrix<Real> BinsOfPixels(const AlignAxis<Real>& axis, int bins, Range pixels) {
    starts_.assign(pixels.size() + 1, 0);
    int64_t size = 0;
    for (int bin = 0; bin < bins; ++bin) {
      const BinSamples<Real> samples = axis.Bin(bin);
      Entry* entries = WithRoom(entries_, size + 2 * samples.count);
      samples.ForEachMeanTap([&](Tap<Real> tap) {
        if (!pixels.Contains(tap.index)) return;
        entries[size++] = {tap.index - pixels.begin, {bin, tap.weight}};
        ++starts_[tap.index - pixels.begin];
      });
    }
    bins_used_ = size ? Range{entries_[0].tap.index, entries_[size - 1].tap.index + 1} : Range{};
    // A counting sort. Filling from the back turns each line's end into its start.
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    Tap<Real>* taps = WithRoom(taps_, size);
    while (size-- > 0) taps[--starts_[entries_[size].line]] = entries_[size].tap;
    return {starts_.data(), taps, pixels.size()};
  }

  // The bins that the last call of BinsOfPixels found.
  Range bins_used() const { return bins_used_; }

 private:
  struct Entry {
    int line;
    Tap<Real> tap;
  };

  template <typename Item>
  static Item* WithRoom(std::vector<Item>& items, size_t size) {
    if (items.size() < size) items.resize(2 * size);
    return items.data();
  }

  std::vector<BinSamples<Real>> samples_;
  std::vector<int64_t> starts_;
  std::vector<Tap<Real>> taps_;
  std::vector<Entry> entries_;
  Range bins_used_{};
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_AXIS_TABLES_H_
