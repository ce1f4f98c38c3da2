// RoIAlign's geometry, from a box to samples to pixel weights, for every device and both
// directions. The axes are independent, so everything here is about one of them.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_GEOMETRY_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_GEOMETRY_H_

#include <math.h>

#include "cc/core/base.h"
#include "cc/core/pixel_bins.h"
#include "cc/core/regions.h"
#include "cc/families/roi_align/samples.h"

namespace tf_roi {

// kPixels is the mean of whole pixels, in the bins of torchvision's ps_roi_pool.
enum class AlignMode { kAverage, kMax, kOnnxMax, kExact, kPixels };

struct AlignSettings {
  int sampling_ratio = 0;  // Not positive: adaptive.
  bool aligned = true;
  AlignMode mode = AlignMode::kAverage;
  // Model Garden's sampling: one sample a bin, this far into it, with no shift and no least size.
  // It extrapolates before the map, and clamps after it. Negative for RoIAlign's own.
  double garden_offset = -1;
  bool mosaic = false;  // As in RegionFamily.

  TF_ROI_INLINE bool is_garden() const { return garden_offset >= 0; }
  TF_ROI_INLINE bool is_mean() const {
    return mode != AlignMode::kMax && mode != AlignMode::kOnnxMax;
  }
};

using AlignProblem = RegionsWith<AlignSettings>;

// The maps hold bytes, and all else is float32.
struct ByteAlignSettings : AlignSettings {};
using ByteAlignProblem = RegionsWith<ByteAlignSettings>;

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
    const bool is_garden = settings.garden_offset >= 0;
    const auto divide = [&](auto start, auto size, bool is_huge) -> Division {
      const bool is_held = !settings.aligned && !is_garden && size < 1;
      const double bin_size = (is_held ? 1 : size) / bins;
      const int ratio = settings.mode == AlignMode::kExact ? 1 : settings.sampling_ratio;
      return {start - shift, bin_size, ratio > 0 ? ratio : Max(ceil(bin_size), 0.0), is_huge,
              is_held};
    };
    const Real real_scale = static_cast<Real>(scale), size = side.size * real_scale;
    if (is_garden || (size >= -kHugeSize && size <= kHugeSize))
      return divide(side.low * real_scale, size, false);
    return divide(side.low * scale, (static_cast<double>(side.high) - side.low) * scale, true);
  }
};

// The sampling grid of one box along one axis.
template <typename Real>
class AlignAxis {
 public:
  AlignAxis() = default;

  TF_ROI_INLINE AlignAxis(const Interval<Real>& side, double scale, int length, int bins,
                          const AlignSettings& settings)
      : cut_(Division::Of<Real>(side, scale, settings.aligned ? 0.5 : 0, bins, settings)),
        length_(settings.mosaic ? length / bins : length),
        garden_offset_(static_cast<Real>(settings.garden_offset)),
        mode_(settings.mode),
        mosaic_(settings.mosaic) {
    if (mode_ != AlignMode::kPixels) return;
    const PixelBins whole = PixelBins::Of(side, scale, length_, bins, false);
    cut_ = {whole.start, whole.bin_size, 1, false, true};
  }

  TF_ROI_INLINE BinSamples<Real> Bin(int bin) const {
    BinSamples<Real> samples = mode_ == AlignMode::kExact    ? ExactBin(bin)
                               : mode_ == AlignMode::kPixels ? PixelBin(bin)
                               : cut_.is_huge                ? HugeBin(bin)
                                                             : OrdinaryBin(bin);
    samples.offset = Offset(bin);
    return samples;
  }

  TF_ROI_INLINE MovingBin<Real> Moving(int bin, int bins) const {
    const BinSamples<Real> samples = Bin(bin);
    if (cut_.size_is_held || samples.count == 0) return {samples, 0, 0};
    double first = bin + samples.phase / cut_.samples, step = 1 / cut_.samples;
    if (samples.integrates) {
      first = samples.skips_before ? (-1 - cut_.start) / cut_.bin_size : bin + (cut_.bin_size < 0);
      step = 1 / cut_.bin_size;
    } else if (mode_ == AlignMode::kExact) {
      first = bin + 0.5;
    } else if (cut_.is_huge) {
      first = (samples.origin - cut_.start) / cut_.bin_size;
    }
    return {samples, static_cast<Real>(first / bins), static_cast<Real>(step / bins)};
  }

  // A range that holds every pixel that `bins` read. Cheaper than visiting them.
  TF_ROI_INLINE Range Pixels(Range bins) const {
    const Range own = mode_ == AlignMode::kPixels ? WholePixels().Pixels(bins) : Reach(bins);
    if (own.empty()) return {0, 0};
    return {own.begin + Offset(bins.begin), own.end + Offset(bins.end - 1)};
  }

  TF_ROI_INLINE bool is_mirrored() const { return cut_.bin_size < 0; }
  TF_ROI_INLINE bool is_huge() const { return cut_.is_huge; }

 private:
  TF_ROI_INLINE bool is_garden() const { return garden_offset_ >= 0; }
  TF_ROI_INLINE int Offset(int bin) const { return mosaic_ ? bin * length_ : 0; }

  TF_ROI_INLINE Range Reach(Range bins) const {
    if (cut_.samples == 0) return {0, 0};
    if (cut_.is_huge) return {0, length_};
    const double from = cut_.start + bins.begin * cut_.bin_size,
                 to = cut_.start + bins.end * cut_.bin_size;
    // The samples are rounded to Real, and these edges are not.
    const double slack = 1e-6 * (fabs(cut_.start) + fabs(to - cut_.start));
    const double low = Min(from, to) - slack, high = Max(from, to) + slack;
    if (is_garden() && !IsFinite(high - low)) return {0, length_};
    if (!is_garden() && !(high >= -1 && low <= length_)) return {0, 0};
    return {static_cast<int>(Clamp<double>(low, 0, length_ - 1)),
            Min(static_cast<int>(Clamp<double>(high, 0, length_)) + 2, length_)};
  }

  // torchvision never reads the last row or column.
  TF_ROI_INLINE PixelBins WholePixels() const {
    return {static_cast<float>(cut_.start), static_cast<float>(cut_.bin_size), length_ - 1};
  }

  TF_ROI_INLINE BinSamples<Real> PixelBin(int bin) const {
    const Range pixels = WholePixels().Bin(bin);
    auto samples = BinSamples<Real>::One(static_cast<Real>(pixels.begin), length_);
    samples.span = 1;
    samples.count = pixels.size();
    samples.share = 1 / static_cast<Real>(Max(pixels.size(), 1));
    return samples;
  }

  TF_ROI_INLINE BinSamples<Real> ExactBin(int bin) const {
    const double from = cut_.start + bin * cut_.bin_size,
                 to = cut_.start + (bin + 1) * cut_.bin_size;
    const double low = Min(from, to), high = Max(from, to);
    if (!(high >= -1 && low <= length_)) return BinSamples<Real>::None(length_);
    auto samples = BinSamples<Real>::One(static_cast<Real>(Max(low, -1.0)), length_);
    samples.end = static_cast<Real>(Min<double>(high, length_));
    // With its ends as they were rounded, so that the shares of a tiny bin add up to 1.
    const double size = (high > length_ ? high : samples.end) - (low < -1 ? low : samples.origin);
    if (size < 1e-30) return samples;
    samples.integrates = true;
    samples.phase = floor(samples.origin);
    samples.count = Max(static_cast<int>(ceil(samples.end) - samples.phase), 1);
    samples.share = static_cast<Real>(1 / size);
    samples.skips_before = low < -1;
    samples.skips_after = low < length_ && high >= length_;
    return samples;
  }

  TF_ROI_INLINE BinSamples<Real> OrdinaryBin(int bin) const {
    const int total = static_cast<int>(cut_.samples);
    auto samples = BinSamples<Real>::None(length_);
    samples.span = static_cast<Real>(cut_.bin_size);
    samples.origin = static_cast<Real>(cut_.start) + static_cast<Real>(bin) * samples.span;
    samples.extrapolates = is_garden();
    samples.phase = is_garden() ? garden_offset_ : Real{0.5};
    samples.divisions = static_cast<Real>(Max(total, 1));
    samples.share = 1 / samples.divisions;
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
    auto samples = BinSamples<Real>::None(length_);
    if (cut_.samples == 0) return samples;
    // A mirrored box is walked on the mirrored map, which covers [-1, length] too.
    const bool mirrored = cut_.bin_size < 0;
    const double step = fabs(cut_.bin_size) / cut_.samples;
    double position = cut_.start + bin * cut_.bin_size + 0.5 * cut_.bin_size / cut_.samples;
    if (mirrored) position = length_ - 1 - position;
    double skipped = 0;
    if (position < -1) {
      skipped = ceil((-1 - position) / step);
      position = Clamp(position + skipped * step, -1.0, step - 1);
    }
    const double count = Min(cut_.samples - skipped, floor((length_ - position) / step) + 1);
    if (!(count > 0)) return samples;
    samples.origin = static_cast<Real>(mirrored ? length_ - 1 - position : position);
    samples.span = count > 1 ? static_cast<Real>(mirrored ? -step : step) : 0;
    samples.share = static_cast<Real>(1 / cut_.samples);
    samples.count = static_cast<int>(count);
    samples.skips_before = skipped > 0;
    samples.skips_after = skipped + count < cut_.samples;
    return samples;
  }

  Division cut_;
  int length_;
  Real garden_offset_;
  AlignMode mode_;
  bool mosaic_;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_GEOMETRY_H_
