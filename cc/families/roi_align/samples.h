// The samples of one bin along one axis, and the weights that they give its pixels.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_SAMPLES_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_SAMPLES_H_

#include "cc/core/base.h"

namespace tf_roi {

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

// `extrapolates` is before the first pixel, instead of clamping.
template <typename Real>
TF_ROI_INLINE Sample<Real> SampleAt(Real position, int length, bool extrapolates = false) {
  const Real clamped = Clamp<Real>(position, 0, static_cast<Real>(length));
  const int low = static_cast<int>(clamped);
  if (low >= length - 1) return {{length - 1, 1}, {length, 0}};
  const Real fraction =
      (extrapolates && position < 0 ? position : clamped) - static_cast<Real>(low);
  return {{low, 1 - fraction}, {low + 1, fraction}};
}

template <typename Real>
struct EvenPlaces {
  Real origin;
  Real phase;  // Of the first sample, in steps from the origin.
  Real span;   // A step is `span / divisions`.
  Real divisions;

  static TF_ROI_INLINE EvenPlaces From(Real first, Real step) { return {first, 0, step, 1}; }

  // No product here feeds a sum, so the result is the same with or without FMA contraction.
  TF_ROI_INLINE Real At(int i) const {
    return origin + (static_cast<Real>(i) + phase) * span / divisions;
  }
};

// The pieces into which the pixels cut an interval. The surface is linear on each, so a sample in
// the middle of each, which counts by the piece's length, gives the integral.
template <typename Real>
struct Pieces {
  Real begin;
  Real first_pixel;  // At or before the first piece.
  Real end;

  TF_ROI_INLINE Real Edge(int i) const {
    return Clamp(static_cast<Real>(i) + first_pixel, begin, end);
  }
  TF_ROI_INLINE Real At(int i) const { return (Edge(i) + Edge(i + 1)) / 2; }
};

// The samples of one bin that fall on the map. The others have the value 0.
template <typename Real>
struct BinSamples {
  using Weight = Real;

  union {
    EvenPlaces<Real> even;
    Pieces<Real> pieces;  // If it `integrates`.
  };
  Real share;  // Of one sample in the bin's mean.
  int count;
  int length;  // Of the map.
  bool integrates;
  bool extrapolates;
  bool skips_before;  // Whether samples off the map precede these.
  bool skips_after;

  static TF_ROI_INLINE BinSamples Even(EvenPlaces<Real> places, int count, Real share, int length) {
    BinSamples samples{};
    samples.even = places, samples.share = share, samples.count = count, samples.length = length;
    return samples;
  }
  static TF_ROI_INLINE BinSamples One(Real position, int length) {
    return Even(EvenPlaces<Real>::From(position, 0), 1, 1, length);
  }
  static TF_ROI_INLINE BinSamples None(int length) {
    return Even(EvenPlaces<Real>::From(0, 0), 0, 1, length);
  }

  TF_ROI_INLINE bool runs_backward() const { return !integrates && even.span < 0; }
  TF_ROI_INLINE Real Position(int i) const { return integrates ? pieces.At(i) : even.At(i); }
  TF_ROI_INLINE Real Extent(int i) const {
    return integrates ? pieces.Edge(i + 1) - pieces.Edge(i) : 1;
  }

  TF_ROI_INLINE Sample<Real> operator[](int i) const {
    return SampleAt(Position(i), length, extrapolates);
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

  TF_ROI_INLINE int64_t MostTaps() const { return Min<int64_t>(2 * int64_t{count}, length); }

  // Calls `visit(tap)` once for each pixel with a weight in the bin's mean, in increasing order.
  // Neighbouring samples share pixels, so this saves up to half the reads on each axis.
  template <typename Visit>
  TF_ROI_INLINE void ForEachMeanTap(Visit&& visit) const {
    int pixel = 0;
    Real weight = 0, next_weight = 0;  // Gathered so far for `pixel` and `pixel + 1`.
    // One turn more than there are samples, so that `visit` is inlined in one place only.
    TF_ROI_NO_UNROLL
    for (int i = 0; i <= count; ++i) {
      const Sample<Real> past_the_map{{length + 1, 0}, {}};
      const Sample<Real> sample =
          i < count ? (*this)[runs_backward() ? count - 1 - i : i] : past_the_map;
      TF_ROI_NO_UNROLL
      for (; pixel < sample.low.index && (weight != 0 || next_weight != 0); ++pixel) {
        if (weight != 0) visit(Tap<Real>{pixel, weight * share});
        weight = next_weight, next_weight = 0;
      }
      pixel = sample.low.index;
      weight += sample.low.weight * Extent(i);
      next_weight += sample.high.weight * Extent(i);
    }
  }
};

// A tap, and the derivatives of its weight in the box's start and size.
template <typename Real>
struct MovingTap : Tap<Real> {
  Real by_start;
  Real by_size;

  TF_ROI_INLINE bool moves() const { return (by_start != 0) | (by_size != 0); }
  TF_ROI_INLINE bool counts() const { return (this->weight != 0) | moves(); }

  TF_ROI_INLINE void Add(Real more_weight, Real slope, Real fraction) {
    this->weight += more_weight, by_start += slope, by_size += slope * fraction;
  }
};

// A bin's samples, and how far each moves as the box grows: a fraction from 0 to 1.
template <typename Real>
struct MovingBin {
  BinSamples<Real> samples;
  Real first_fraction;
  Real fraction_step;  // From sample to sample, or for an integral from pixel to pixel.

  TF_ROI_INLINE Real Fraction(int i) const {
    const Real steps =
        samples.integrates ? samples.Position(i) - samples.pieces.begin : static_cast<Real>(i);
    return first_fraction + steps * fraction_step;
  }

  // Of the bin's mean. As in `ForEachMeanTap`, each pixel comes once.
  template <typename Visit>
  TF_ROI_INLINE void ForEachTap(Visit&& visit) const {
    int pixel = 0;
    MovingTap<Real> own{}, next{};  // Gathered so far for `pixel` and `pixel + 1`.
    // An integral also gains or loses where it crosses a border, at which the surface drops to 0.
    if (samples.integrates && samples.skips_before) own.Add(0, samples.share, first_fraction);
    TF_ROI_NO_UNROLL
    for (int turn = 0; turn <= samples.count; ++turn) {
      const int i = samples.runs_backward() ? samples.count - 1 - turn : turn;
      const bool is_past = turn == samples.count;
      const Sample<Real> sample = is_past ? Sample<Real>{{samples.length, 0}, {}} : samples[i];
      TF_ROI_NO_UNROLL
      for (; pixel < sample.low.index && (own.counts() || next.counts()); ++pixel) {
        own.index = pixel;
        if (own.counts()) visit(own);
        own = next, next = {};
      }
      if (is_past) return;
      pixel = sample.low.index;
      const Real share = samples.share * samples.Extent(i), slope = samples.HasSlope(i) ? share : 0;
      own.Add(share * sample.low.weight, -slope, Fraction(i));
      next.Add(share * sample.high.weight, slope, Fraction(i));
      if (samples.integrates && samples.skips_after && turn == samples.count - 1) {
        own.Add(0, -samples.share,
                first_fraction + (samples.pieces.end - samples.pieces.begin) * fraction_step);
      }
    }
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_SAMPLES_H_
