// RoIAlign's geometry, from a box to samples to pixel weights, for every device and both
// directions. The two axes are independent, so everything here is about one axis.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_GEOMETRY_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_GEOMETRY_H_

#include <math.h>

#include "cc/core/base.h"
#include "cc/core/regions.h"

namespace tf_roi {

enum class AlignMode { kAverage, kMax, kOnnxMax };

struct AlignSettings {
  int sampling_ratio = 0;  // Not positive: adaptive.
  bool aligned = true;
  AlignMode mode = AlignMode::kAverage;
  // Model Garden's sampling: one sample a bin, this far into it, with no shift and no least size.
  // It extrapolates before the map, and clamps after it. Negative for RoIAlign's own.
  double garden_offset = -1;
};

using AlignProblem = RegionsWith<AlignSettings>;

// The maps hold bytes, and all else is float32.
struct ByteAlignSettings : AlignSettings {};
using ByteAlignProblem = RegionsWith<ByteAlignSettings>;

// A pixel on one axis and its weight.
template <typename Real>
struct Tap {
  int index;
  Real weight;
};

// The two pixels that a sample lies between. `low.weight` is never zero. If `high.weight` is, that
// pixel must not be read: it may be off the map, or hold a NaN or an infinity.
template <typename Real>
struct Sample {
  Tap<Real> low;
  Tap<Real> high;
};

// The samples of one bin that fall on the map. The others have the value 0.
template <typename Real>
struct BinSamples {
  using Weight = Real;

  Real origin;
  Real phase;
  Real span;
  Real divisions;
  Real share;  // Of one sample in the bin's mean.
  int count;
  int length;         // Of the map.
  bool skips_before;  // Whether samples off the map precede these.
  bool skips_after;
  bool extrapolates;  // Before the first pixel, instead of clamping.

  // No product here feeds a sum, so the result is the same with or without FMA contraction.
  TF_ROI_INLINE Real Position(int i) const {
    return origin + (static_cast<Real>(i) + phase) * span / divisions;
  }

  TF_ROI_INLINE Sample<Real> operator[](int i) const {
    const Real clamped = Clamp<Real>(Position(i), 0, static_cast<Real>(length));
    const Real position = extrapolates && Position(i) < 0 ? Position(i) : clamped;
    const int low = static_cast<int>(clamped);
    if (low >= length - 1) return {{length - 1, 1}, {length, 0}};
    const Real fraction = position - static_cast<Real>(low);
    return {{low, 1 - fraction}, {low + 1, fraction}};
  }

  // Whether the sample's value changes as it moves forward.
  TF_ROI_INLINE bool HasSlope(int i) const {
    return (extrapolates || Position(i) >= 0) && (*this)[i].high.index < length;
  }

  // A range that holds every pixel these samples read.
  TF_ROI_INLINE Range Pixels() const {
    if (count == 0) return {0, 0};
    const int first = (*this)[0].low.index, last = (*this)[count - 1].low.index;
    return {Min(first, last), Min(Max(first, last) + 2, length)};
  }

  // Calls `visit(tap)` once for each pixel with a weight in the bin's mean, in increasing order.
  // Neighbouring samples share pixels, so this saves up to half the reads on each axis.
  template <typename Visit>
  TF_ROI_INLINE void ForEachMeanTap(Visit&& visit) const {
    int pixel = -2;
    Real weight = 0, next_weight = 0;  // Gathered so far for `pixel` and `pixel + 1`.
    for (int i = 0; i < count; ++i) {
      const Sample<Real> sample = (*this)[span < 0 ? count - 1 - i : i];
      if (sample.low.index != pixel) {
        const bool adjacent = sample.low.index == pixel + 1;
        if (weight != 0) visit(Tap<Real>{pixel, weight * share});
        if (next_weight != 0 && !adjacent) visit(Tap<Real>{pixel + 1, next_weight * share});
        weight = adjacent ? next_weight : 0;
        next_weight = 0;
        pixel = sample.low.index;
      }
      weight += sample.low.weight;
      next_weight += sample.high.weight;
    }
    if (weight != 0) visit(Tap<Real>{pixel, weight * share});
    if (next_weight != 0) visit(Tap<Real>{pixel + 1, next_weight * share});
  }
};

// A bin's samples, and how far each moves as the box grows: a fraction from 0 to 1.
template <typename Real>
struct MovingBin {
  BinSamples<Real> samples;
  Real first_fraction;
  Real fraction_step;

  TF_ROI_INLINE Real Fraction(int i) const {
    return first_fraction + static_cast<Real>(i) * fraction_step;
  }
};

// The sampling grid of one box along one axis.
template <typename Real>
class AlignAxis {
 public:
  AlignAxis() = default;

  TF_ROI_INLINE AlignAxis(const Interval<Real>& side, double scale, int length, int bins,
                          const AlignSettings& settings)
      : length_(length), garden_offset_(static_cast<Real>(settings.garden_offset)) {
    const Real real_scale = static_cast<Real>(scale);
    const Real size = side.size * real_scale;
    huge_ = !is_garden() && !(size >= -kHugeSize && size <= kHugeSize);
    if (huge_) {
      Divide<double>(side.low * scale, (static_cast<double>(side.high) - side.low) * scale, bins,
                     settings);
    } else {
      Divide<Real>(side.low * real_scale, size, bins, settings);
    }
  }

  TF_ROI_INLINE BinSamples<Real> Bin(int bin) const {
    return huge_ ? HugeBin(bin) : OrdinaryBin(bin);
  }

  TF_ROI_INLINE MovingBin<Real> Moving(int bin, int bins) const {
    const BinSamples<Real> samples = Bin(bin);
    if (size_is_held_ || samples.count == 0) return {samples, 0, 0};
    const double first =
        huge_ ? (samples.origin - start_) / bin_size_ : bin + samples.phase / samples_;
    return {samples, static_cast<Real>(first / bins), static_cast<Real>(1 / samples_ / bins)};
  }

  // A range that holds every pixel that `bins` read. Cheaper than visiting them.
  TF_ROI_INLINE Range Pixels(Range bins) const {
    if (samples_ == 0) return {0, 0};
    if (huge_) return {0, length_};
    const double from = start_ + bins.begin * bin_size_, to = start_ + bins.end * bin_size_;
    // The samples are rounded to Real, and these edges are not.
    const double slack = 1e-6 * (fabs(start_) + fabs(to - start_));
    const double low = Min(from, to) - slack, high = Max(from, to) + slack;
    if (is_garden() && !IsFinite(high - low)) return {0, length_};
    if (!is_garden() && !(high >= -1 && low <= length_)) return {0, 0};
    return {static_cast<int>(Clamp<double>(low, 0, length_ - 1)),
            Min(static_cast<int>(Clamp<double>(high, 0, length_)) + 2, length_)};
  }

 private:
  // Past this many map pixels, walking all of a box's samples would be slow and float32 positions
  // coarse, so the samples on the map are found in closed form, in double.
  static constexpr int kHugeSize = 1 << 14;

  TF_ROI_INLINE bool is_garden() const { return garden_offset_ >= 0; }

  template <typename Number>
  TF_ROI_INLINE void Divide(Number start, Number size, int bins, const AlignSettings& settings) {
    size_is_held_ = !settings.aligned && !is_garden() && size < 1;
    const Number bin_size = (size_is_held_ ? 1 : size) / bins;
    start_ = settings.aligned ? start - Number{0.5} : start;
    bin_size_ = bin_size;
    samples_ = settings.sampling_ratio > 0 ? settings.sampling_ratio : Max(ceil(bin_size_), 0.0);
  }

  TF_ROI_INLINE BinSamples<Real> OrdinaryBin(int bin) const {
    const int total = static_cast<int>(samples_);
    BinSamples<Real> samples;
    samples.span = static_cast<Real>(bin_size_);
    samples.origin = static_cast<Real>(start_) + static_cast<Real>(bin) * samples.span;
    samples.extrapolates = is_garden();
    samples.phase = is_garden() ? garden_offset_ : Real{0.5};
    samples.divisions = static_cast<Real>(Max(total, 1));
    samples.share = 1 / samples.divisions;
    samples.length = length_;
    const auto on_map = [&](int i) {
      const Real position = samples.Position(i);
      return is_garden() || (position >= -1 && position <= static_cast<Real>(length_));
    };
    int first = 0, end = total;
    while (first < end && !on_map(first)) ++first;
    while (end > first + 1 && !on_map(end - 1)) --end;
    samples.phase += static_cast<Real>(first);
    samples.count = end - first;
    samples.skips_before = first > 0;
    samples.skips_after = end < total;
    return samples;
  }

  TF_ROI_INLINE BinSamples<Real> HugeBin(int bin) const {
    BinSamples<Real> samples{0, 0, 0, 1, 0, 0, length_, false, false, false};
    if (samples_ == 0) return samples;
    // A mirrored box is walked on the mirrored map, which covers [-1, length] too.
    const bool mirrored = bin_size_ < 0;
    const double step = fabs(bin_size_) / samples_;
    double position = start_ + bin * bin_size_ + 0.5 * bin_size_ / samples_;
    if (mirrored) position = length_ - 1 - position;
    double skipped = 0;
    if (position < -1) {
      skipped = ceil((-1 - position) / step);
      position = Clamp(position + skipped * step, -1.0, step - 1);
    }
    const double count = Min(samples_ - skipped, floor((length_ - position) / step) + 1);
    if (!(count > 0)) return samples;
    samples.origin = static_cast<Real>(mirrored ? length_ - 1 - position : position);
    samples.span = count > 1 ? static_cast<Real>(mirrored ? -step : step) : 0;
    samples.share = static_cast<Real>(1 / samples_);
    samples.count = static_cast<int>(count);
    samples.skips_before = skipped > 0;
    samples.skips_after = skipped + count < samples_;
    return samples;
  }

  // Unless the box is huge, these hold values of type Real.
  double start_;
  double bin_size_;
  double samples_;  // Per bin. Up to 1e308, so no integer.
  int length_;
  Real garden_offset_;
  bool huge_;
  bool size_is_held_;  // At one pixel, as the legacy form does.
};

template <typename Real>
struct AlignGrid {
  AlignAxis<Real> y;
  AlignAxis<Real> x;

  TF_ROI_INLINE Rectangle Pixels(const Rectangle& bins) const {
    return {y.Pixels(bins.rows), x.Pixels(bins.columns)};
  }
};

template <typename Real>
TF_ROI_INLINE AlignGrid<Real> MakeAlignGrid(const Region<Real>& region, const Level& level,
                                            const RegionProblem& problem,
                                            const AlignSettings& settings) {
  // Model Garden takes a level's border from the finest level's size, rounded down.
  const auto border = [&](int length, double image_length) {
    if (settings.garden_offset < 0) return length;
    return static_cast<int>(Clamp<double>(image_length * level.scale, 1, length));
  };
  return {{region.y, level.scale, border(level.height, problem.boxes.image_height),
           problem.crop_height, settings},
          {region.x, level.scale, border(level.width, problem.boxes.image_width),
           problem.crop_width, settings}};
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_GEOMETRY_H_
