// RoIAlign's geometry along one axis, for every device and both directions: the rules that place a
// bin's samples, and the axis that picks one for a box.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_GEOMETRY_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_GEOMETRY_H_

#include <math.h>

#include "cc/core/pixel_bins.h"
#include "cc/families/roi_align/samples.h"
#include "cc/families/roi_align/settings.h"

namespace tf_roi {

// How one side of a box is cut into bins and samples, in map pixels.
struct Division {
  // Past this many, walking all of a box's samples would be slow and float32 positions coarse, so
  // the samples on the map are found in closed form, in double.
  static constexpr int kHugeSize = 1 << 14;

  // Unless the box is huge, these hold values of the boxes' type.
  double start;
  double bin_size;
  double samples;  // Per bin. Up to 1e308, so no integer.
  bool is_huge;
  bool size_is_held;  // At one pixel, as the legacy form does.

  template <typename Real>
  static TF_ROI_INLINE Division Of(const Interval<Real>& side, double scale, Real shift, int bins,
                                   const AlignSettings& settings) {
    const auto divide = [&](auto start, auto size, bool is_huge) -> Division {
      const bool is_held = !settings.aligned && size < 1;
      const double bin_size = (is_held ? 1 : size) / bins;
      const int ratio = settings.sampling_ratio;
      return {start - shift, bin_size, ratio > 0 ? ratio : Max(ceil(bin_size), 0.0), is_huge,
              is_held};
    };
    const Real real_scale = static_cast<Real>(scale), size = side.size * real_scale;
    if (size >= -kHugeSize && size <= kHugeSize) return divide(side.low * real_scale, size, false);
    return divide(side.low * scale, (static_cast<double>(side.high) - side.low) * scale, true);
  }

  // `phase` is how far into its own part of the bin each sample lies.
  template <typename Real>
  TF_ROI_INLINE EvenPlaces<Real> PlacesIn(int bin, Real phase) const {
    const Real span = static_cast<Real>(bin_size);
    return {static_cast<Real>(start) + static_cast<Real>(bin) * span, phase, span,
            static_cast<Real>(Max(static_cast<int>(samples), 1))};
  }

  // Holds every pixel that is read from a place in `bins`. Unless `clamps`, none is from off the
  // map.
  TF_ROI_INLINE Range Reach(Range bins, int length, bool clamps = false) const {
    const double from = start + bins.begin * bin_size, to = start + bins.end * bin_size;
    // The samples are rounded to the boxes' type, and these edges are not.
    const double slack = 1e-6 * (fabs(start) + fabs(to - start));
    const double low = Min(from, to) - slack, high = Max(from, to) + slack;
    if (is_huge || (clamps && !IsFinite(high - low))) return {0, length};
    if (!clamps && !(high >= -1 && low <= length)) return {0, 0};
    return {static_cast<int>(Clamp<double>(low, 0, length - 1)),
            Min(static_cast<int>(Clamp<double>(high, 0, length)) + 2, length)};
  }
};

// A rule has:
//   Bin(bin)                   its samples on the map
//   PlaceInBox(bin, samples)   where those lie in the box, which says how they move as it grows
//   Pixels(bins)               a range that holds all that they read, and is cheaper than a visit

// In bins from the box's start. `step` is as in MovingBin.
struct PlaceInBins {
  double first;
  double step;
};

// RoIAlign's own: each sample lies in the middle of an equal part of the bin.
template <typename Real>
struct SpacedRule {
  Division cut;
  int length;

  TF_ROI_INLINE BinSamples<Real> Bin(int bin) const {
    const EvenPlaces<Real> places = cut.PlacesIn(bin, Real{0.5});
    const auto on_map = [&](int i) {
      return places.At(i) >= -1 && places.At(i) <= static_cast<Real>(length);
    };
    const int total = static_cast<int>(cut.samples);
    int first = 0, end = total;
    while (first < end && !on_map(first)) ++first;
    while (end > first + 1 && !on_map(end - 1)) --end;
    auto samples = BinSamples<Real>::Even(places, end - first, 1 / places.divisions, length);
    samples.even.phase += static_cast<Real>(first);
    samples.skips_before = first > 0;
    samples.skips_after = end < total;
    return samples;
  }

  TF_ROI_INLINE PlaceInBins PlaceInBox(int bin, const BinSamples<Real>& samples) const {
    return {bin + samples.even.phase / cut.samples, 1 / cut.samples};
  }

  TF_ROI_INLINE Range Pixels(Range bins) const {
    return cut.samples == 0 ? Range{0, 0} : cut.Reach(bins, length);
  }
};

// The same samples in a huge box.
template <typename Real>
struct HugeRule {
  Division cut;
  int length;

  TF_ROI_INLINE BinSamples<Real> Bin(int bin) const {
    if (cut.samples == 0) return BinSamples<Real>::None(length);
    // A mirrored box is walked on the mirrored map, which covers [-1, length] too.
    const bool mirrored = cut.bin_size < 0;
    const double step = fabs(cut.bin_size) / cut.samples;
    double position = cut.start + bin * cut.bin_size + 0.5 * cut.bin_size / cut.samples;
    if (mirrored) position = length - 1 - position;
    double skipped = 0;
    if (position < -1) {
      skipped = ceil((-1 - position) / step);
      position = Clamp(position + skipped * step, -1.0, step - 1);
    }
    const double count = Min(cut.samples - skipped, floor((length - position) / step) + 1);
    if (!(count > 0)) return BinSamples<Real>::None(length);
    const auto places =
        EvenPlaces<Real>::From(static_cast<Real>(mirrored ? length - 1 - position : position),
                               count > 1 ? static_cast<Real>(mirrored ? -step : step) : 0);
    auto samples = BinSamples<Real>::Even(places, static_cast<int>(count),
                                          static_cast<Real>(1 / cut.samples), length);
    samples.skips_before = skipped > 0;
    samples.skips_after = skipped + count < cut.samples;
    return samples;
  }

  TF_ROI_INLINE PlaceInBins PlaceInBox(int, const BinSamples<Real>& samples) const {
    return {(samples.even.origin - cut.start) / cut.bin_size, 1 / cut.samples};
  }

  TF_ROI_INLINE Range Pixels(Range) const { return {0, cut.samples == 0 ? 0 : length}; }
};

// The mode "exact": the integral over the bin, or one sample if the bin has no length.
template <typename Real>
struct IntegralRule {
  Division cut;
  int length;

  TF_ROI_INLINE BinSamples<Real> Bin(int bin) const {
    const double from = cut.start + bin * cut.bin_size, to = cut.start + (bin + 1) * cut.bin_size;
    const double low = Min(from, to), high = Max(from, to);
    if (!(high >= -1 && low <= length)) return BinSamples<Real>::None(length);
    const Real begin = static_cast<Real>(Max(low, -1.0));
    const Real end = static_cast<Real>(Min<double>(high, length));
    // With its ends as they were rounded, so that the shares of a tiny bin add up to 1.
    const double size = (high > length ? high : end) - (low < -1 ? low : begin);
    auto samples = BinSamples<Real>::One(begin, length);
    if (size < 1e-30) return samples;
    samples.integrates = true;
    samples.pieces = {begin, floor(begin), end};
    samples.count = Max(static_cast<int>(ceil(end) - floor(begin)), 1);
    samples.share = static_cast<Real>(1 / size);
    samples.skips_before = low < -1;
    samples.skips_after = low < length && high >= length;
    return samples;
  }

  TF_ROI_INLINE PlaceInBins PlaceInBox(int bin, const BinSamples<Real>& samples) const {
    if (!samples.integrates) return {bin + 0.5, 1};
    return {samples.skips_before ? (-1 - cut.start) / cut.bin_size : bin + (cut.bin_size < 0),
            1 / cut.bin_size};
  }

  TF_ROI_INLINE Range Pixels(Range bins) const { return cut.Reach(bins, length); }
};

// Model Garden's: one sample, `offset` of the way into its bin, with no shift and no least size. It
// extrapolates before the map, and clamps after it.
template <typename Real>
struct GardenRule {
  Division cut;
  int length;
  Real offset;

  static TF_ROI_INLINE Division Cut(const Interval<Real>& side, Real scale, int bins) {
    return {side.low * scale, side.size * scale / bins, 1, false, false};
  }

  TF_ROI_INLINE BinSamples<Real> Bin(int bin) const {
    auto samples = BinSamples<Real>::Even(cut.PlacesIn(bin, offset), 1, 1, length);
    samples.extrapolates = true;
    return samples;
  }

  TF_ROI_INLINE PlaceInBins PlaceInBox(int bin, const BinSamples<Real>&) const {
    return {bin + static_cast<double>(offset), 1};
  }

  TF_ROI_INLINE Range Pixels(Range bins) const { return cut.Reach(bins, length, /*clamps=*/true); }
};

// torchvision's ps_roi_pool: a sample on each whole pixel. It never reads the last row or column.
template <typename Real>
struct WholePixelRule {
  Division cut;
  int length;

  static TF_ROI_INLINE Division Cut(const Interval<Real>& side, double scale, int bins) {
    const PixelBins whole = PixelBins::Of(side, scale, 0, bins, /*includes_far_edge=*/false);
    return {whole.start, whole.bin_size, 1, false, /*size_is_held=*/true};
  }

  TF_ROI_INLINE BinSamples<Real> Bin(int bin) const {
    const Range pixels = Pixels({bin, bin + 1});
    return BinSamples<Real>::Even(EvenPlaces<Real>::From(static_cast<Real>(pixels.begin), 1),
                                  pixels.size(), 1 / static_cast<Real>(Max(pixels.size(), 1)),
                                  length);
  }

  TF_ROI_INLINE PlaceInBins PlaceInBox(int, const BinSamples<Real>&) const { return {0, 0}; }

  TF_ROI_INLINE Range Pixels(Range bins) const {
    return PixelBins{static_cast<float>(cut.start), static_cast<float>(cut.bin_size), length - 1}
        .Pixels(bins);
  }
};

// One box along one axis. The kernels take this and not a rule, since a box can be huge on one axis
// alone, and since each rule would be another copy of the largest CUDA kernels.
template <typename Real>
class AlignAxis {
  enum Rule { kSpaced, kHuge, kIntegral, kGarden, kWholePixels };

  template <typename Function>
  TF_ROI_INLINE auto WithRule(Function&& function) const {
    if (rule_ == kSpaced) return function(SpacedRule<Real>{cut_, length_});
    if (rule_ == kHuge) return function(HugeRule<Real>{cut_, length_});
    if (rule_ == kIntegral) return function(IntegralRule<Real>{cut_, length_});
    if (rule_ == kGarden) return function(GardenRule<Real>{cut_, length_, garden_offset_});
    return function(WholePixelRule<Real>{cut_, length_});
  }

 public:
  AlignAxis() = default;

  TF_ROI_INLINE AlignAxis(const Interval<Real>& side, double scale, int length, int bins,
                          const AlignSettings& settings)
      : length_(length), garden_offset_(static_cast<Real>(settings.garden_offset)) {
    if (settings.is_garden()) {
      rule_ = kGarden, cut_ = GardenRule<Real>::Cut(side, static_cast<Real>(scale), bins);
    } else if (settings.mode == AlignMode::kPixels) {
      rule_ = kWholePixels, cut_ = WholePixelRule<Real>::Cut(side, scale, bins);
    } else {
      cut_ = Division::Of<Real>(side, scale, settings.aligned ? 0.5 : 0, bins, settings);
      rule_ = settings.mode == AlignMode::kExact ? kIntegral : cut_.is_huge ? kHuge : kSpaced;
    }
  }

  TF_ROI_INLINE BinSamples<Real> Bin(int bin) const {
    return WithRule([&](auto rule) TF_ROI_INLINE_LAMBDA { return rule.Bin(bin); });
  }

  TF_ROI_INLINE MovingBin<Real> Moving(int bin, int bins) const {
    const BinSamples<Real> samples = Bin(bin);
    if (cut_.size_is_held || samples.count == 0) return {samples, 0, 0};
    const PlaceInBins place =
        WithRule([&](auto rule) TF_ROI_INLINE_LAMBDA { return rule.PlaceInBox(bin, samples); });
    return {samples, static_cast<Real>(place.first / bins), static_cast<Real>(place.step / bins)};
  }

  TF_ROI_INLINE Range Pixels(Range bins) const {
    const Range own = WithRule([&](auto rule) TF_ROI_INLINE_LAMBDA { return rule.Pixels(bins); });
    return own.empty() ? Range{0, 0} : own;
  }

  TF_ROI_INLINE bool is_mirrored() const { return cut_.bin_size < 0; }
  TF_ROI_INLINE bool is_huge() const { return cut_.is_huge; }

 private:
  Division cut_;
  int length_;
  Real garden_offset_;
  Rule rule_;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_GEOMETRY_H_
