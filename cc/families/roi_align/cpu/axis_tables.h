// Turns one axis of a box's sampling grid into the tables that RoIAlign's vector loops follow.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_AXIS_TABLES_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_AXIS_TABLES_H_

#include <algorithm>
#include <utility>
#include <vector>

#include "cc/families/roi_align/cpu/sample_loops.h"
#include "cc/families/roi_align/cpu/tap_table.h"
#include "cc/families/roi_align/grids.h"

namespace tf_roi::cpu {

// Holds every one of `bins` that reads any of `pixels`.
template <typename Axis>
Range BinsNear(const Axis& axis, int bins, Range pixels) {
  // The most bins, fewer than `limit`, that can be dropped from one end.
  const auto droppable = [&](int limit, auto&& end_of) {
    int count = 0;
    while (limit - count > 1) {
      const int middle = (count + limit) / 2;
      (axis.Pixels(end_of(middle)).Overlaps(pixels) ? limit : count) = middle;
    }
    return count;
  };
  const Range all = axis.Pixels({0, bins});
  if (pixels.begin <= all.begin && all.end <= pixels.end) return {0, bins};
  const int first = droppable(bins, [](int count) { return Range{0, count}; });
  return {first,
          bins - droppable(bins - first, [=](int count) { return Range{bins - count, bins}; })};
}

template <typename Grid>
Rectangle BinsNear(const Grid& grid, const RegionProblem& problem, const Rectangle& pixels) {
  return {BinsNear(grid.y, problem.crop_rows(), pixels.rows),
          BinsNear(grid.x, problem.crop_width, pixels.columns)};
}

constexpr Range kAllPixels{0, INT32_MAX};

// Drops samples that read none of `pixels`, and returns how many of the first it dropped. Each tile
// of a long map would otherwise walk all the samples of a long bin.
template <typename Real>
int KeepSamplesNear(Range pixels, BinSamples<Real>* samples) {
  constexpr int kWorthSearching = 64, kMost = 1 << 22;  // Past that, a phase would round.
  if (samples->count < kWorthSearching || samples->count > kMost) return 0;
  const auto first_past = [&](int pixel) {
    int low = 0, high = samples->count;
    while (low < high) {
      const int middle = (low + high) / 2;
      if (((*samples)[middle].low.index >= pixel) != samples->runs_backward()) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  };
  const auto [first, end] = std::minmax({first_past(pixels.begin - 1), first_past(pixels.end)});
  (samples->integrates ? samples->pieces.first_pixel : samples->even.phase) +=
      static_cast<Real>(first);
  samples->count = end - first;
  return first;
}

template <typename Real>
void KeepSamplesNear(Range pixels, StackedSamples<Real>* samples) {
  const int height = samples->height;
  KeepSamplesNear({pixels.begin / height, (pixels.end - 1) / height + 1}, &samples->slices);
}

// Reused from box to box, so that it soon stops allocating. A table lasts until the next call.
template <typename Real>
class AxisTables {
 public:
  const SampleList<Real>* Samples(const AlignAxis<Real>& axis, Range bins, Range pixels) {
    lists_.clear();
    samples_.clear();
    for (int bin = bins.begin; bin < bins.end; ++bin) {
      BinSamples<Real> own = axis.Bin(bin);
      const int dropped = KeepSamplesNear(pixels, &own);
      lists_.push_back({nullptr, dropped, own.count, own.skips_before, own.skips_after});
      for (int i = 0; i < own.count; ++i) samples_.push_back(own[i]);
    }
    const Sample<Real>* next = samples_.data();
    for (SampleList<Real>& list : lists_) list.samples = std::exchange(next, next + list.count);
    return lists_.data();
  }

  // A line for each bin, whose taps are pixels.
  template <typename Axis>
  TapMatrix<Real> PixelsOfBins(const Axis& axis, Range bins, Range pixels = kAllPixels) {
    by_bin_.Clear();
    for (int bin = bins.begin; bin < bins.end; ++bin) {
      auto samples = axis.Bin(bin);
      KeepSamplesNear(pixels, &samples);
      int64_t size = by_bin_.size();
      Tap<Real>* taps = by_bin_.WithRoom(size + samples.MostTaps());
      samples.ForEachMeanTap([&](Tap<Real> tap) { taps[size++] = tap; });
      by_bin_.EndLine(size);
    }
    return by_bin_.matrix();
  }

  // The transpose: a line for each of `pixels`, whose taps are bins, in increasing order.
  template <typename Axis>
  TapMatrix<Real> BinsOfPixels(const Axis& axis, Range bins, Range pixels) {
    return by_pixel_.Transpose(PixelsOfBins(axis, bins, pixels), bins.begin, pixels);
  }

 private:
  std::vector<SampleList<Real>> lists_;
  std::vector<Sample<Real>> samples_;
  TapTable<Real> by_bin_, by_pixel_;
};

template <typename Real>
struct GridTables {
  AxisTables<Real> y;
  AxisTables<Real> x;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_AXIS_TABLES_H_
