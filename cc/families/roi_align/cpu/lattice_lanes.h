// Places the samples of a rotated box, with one in each lane. The rules of simd.h apply.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_LATTICE_LANES_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_LATTICE_LANES_H_

#include "cc/cpu/simd/lanes.h"
#include "cc/families/roi_align/cpu/rotated_image_loops.h"

namespace tf_roi::cpu {
namespace {

constexpr int kSampleLanes = kFullLanes<float>;
using Floats = Full<float>;
using Integers = FullIndices<float>;

// Evenly spaced places along one axis. In fixed point they have twice as many lanes as in double,
// and are as precise far from the origin as near it.
class AxisLanes {
 public:
  static TF_ROI_INLINE bool CanHold(double first, double step) {
    return fabs(first) + kRunBins * fabs(step) < 0x1p29;
  }

  TF_ROI_INLINE AxisLanes(double first, double step) : stride_(Fix(kSampleLanes * step)) {
    const Fixed start = Fix(first), gap = Fix(step);
    wholes_ = start.whole + gap.whole * LaneNumbers<float>();
    parts_ = start.parts + gap.parts * LaneNumbers<float>();
  }

  TF_ROI_INLINE void Advance() { wholes_ += stride_.whole, parts_ += stride_.parts; }

  // The pixel at or before each place, and how far past it the place is.
  TF_ROI_INLINE Integers pixels() const { return wholes_ + (parts_ >> kBits); }
  TF_ROI_INLINE Floats fractions() const {
    return __builtin_convertvector(parts_ & (kOne - 1), Floats) * (1.f / kOne);
  }

 private:
  // The parts are never carried into the wholes, so the sum of a run's must fit.
  static constexpr int kBits = 26, kOne = 1 << kBits;
  static_assert(kSampleLanes + kRunBins / kSampleLanes <= INT32_MAX / kOne);

  struct Fixed {
    int whole;
    int parts;
  };

  static TF_ROI_INLINE Fixed Fix(double value) {
    const auto bits = static_cast<int64_t>(value * kOne + __builtin_copysign(0.5, value));
    return {static_cast<int>(bits >> kBits), static_cast<int>(bits & (kOne - 1))};
  }

  const Fixed stride_;
  Integers wholes_, parts_;
};

TF_ROI_INLINE Integers AreIn(Integers pixels, Range range) {
  return (pixels >= range.begin) & (pixels < range.end);
}

struct SampleLanes {
  Integers row, column;  // Of the upper left of each one's four pixels.
  Floats lower, right;   // The shares of the other row and column.

  TF_ROI_INLINE Integers ReadOnly(const Rectangle& pixels) const {
    return AreIn(row, {pixels.rows.begin, pixels.rows.end - 1}) &
           AreIn(column, {pixels.columns.begin, pixels.columns.end - 1});
  }

  // With room for rounding, and for the samples beside a map that are moved onto it.
  TF_ROI_INLINE Integers MayRead(const Rectangle& pixels) const {
    return (row >= pixels.rows.begin - 2) & (row <= pixels.rows.end) &
           (column >= pixels.columns.begin - 2) & (column <= pixels.columns.end);
  }
};

// Calls `visit(first bin, SampleLanes)` for one sample of each of a run's bins, a vector at a time.
// It returns false, and does nothing, if they lie too far out.
template <typename Visit>
TF_ROI_INLINE bool ForEachVector(const SampleLattice& lattice, const BinRun& run, int line,
                                 int number, Visit&& visit) {
  const Point first = lattice.At(run.row, run.columns.begin, line, number);
  const Point step = lattice.BinStep();
  if (!AxisLanes::CanHold(first.x, step.x) || !AxisLanes::CanHold(first.y, step.y)) return false;
  AxisLanes x(first.x, step.x), y(first.y, step.y);
  for (int bin = 0, count = run.columns.size(); bin < count; bin += kSampleLanes) {
    visit(bin, SampleLanes{y.pixels(), x.pixels(), y.fractions(), x.fractions()});
    x.Advance(), y.Advance();
  }
  return true;
}

}  // namespace
}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_LATTICE_LANES_H_
