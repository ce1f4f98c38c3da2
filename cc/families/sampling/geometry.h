// Which pixels a point reads, and with what weights. A `Value` is a number on a GPU and a vector of
// them on a CPU, and an `Index` is an integer of the same width.
//
// Every product that a position is made of is exact, or is clamped before it is added to. So fused
// multiply-add cannot move a point into another pixel.
#ifndef TF_ROI_CC_FAMILIES_SAMPLING_GEOMETRY_H_
#define TF_ROI_CC_FAMILIES_SAMPLING_GEOMETRY_H_

#include <type_traits>

#include "cc/core/base.h"

namespace tf_roi {

enum class Filter { kLinear, kCubic, kNearest, kDiscrete };
enum class Border { kZeros, kEdge, kMirror };
enum class Units { kSigned, kRelative, kPixels };

// Along each axis, a point has a few taps: a pixel with a weight. A kernel takes either of these
// two stencils. A type for every filter would make the build several times as long.
struct Bilinear {
  static constexpr Filter filter = Filter::kLinear;
  static constexpr int axes = 2;

  template <typename Visit>
  static TF_ROI_INLINE void ForEachStep(Visit&& visit) {
    visit(0), visit(1);
  }
};

struct AnyStencil {
  Filter filter;
  int axes;

  TF_ROI_INLINE int steps() const {
    return filter == Filter::kCubic ? 4 : filter == Filter::kLinear ? 2 : 1;
  }
  TF_ROI_INLINE int taps() const { return steps() * steps() * (axes == 3 ? steps() : 1); }
  TF_ROI_INLINE bool is_bilinear() const { return filter == Filter::kLinear && axes == 2; }

  template <typename Visit>
  TF_ROI_INLINE void ForEachStep(Visit&& visit) const {
    TF_ROI_NO_UNROLL
    for (int step = 0; step < steps(); ++step) visit(step);
  }
};

struct SampleRule {
  AnyStencil stencil;
  Border border;
  Units units;
  bool align_corners;
};

// One level's place among the pixels of an image.
template <typename Index>
struct Extent {
  Index width, height, depth;
  Index first_pixel;
};

template <typename Value>
struct Position {
  Value x, y, z;
};

template <typename To, typename From>
TF_ROI_INLINE To ConvertLanes(From from) {
#ifndef __CUDACC__
  if constexpr (!std::is_arithmetic_v<From>) {
    return __builtin_convertvector(from, To);
  } else
#endif
  {
    return static_cast<To>(from);
  }
}

template <typename Value, typename Index>
struct AxisTap {
  Index pixel;  // -1 outside the map.
  Value weight;
  Value slope;  // Of the weight, in the coordinate as it was given.
};

// Step 0 is the pixel at or below a position, and step 1 the next.
template <typename Value, typename Index>
TF_ROI_INLINE AxisTap<Value, Index> LinearTap(int step, Index pixel, Value fraction, Value pace) {
  return {pixel, step ? fraction : 1 - fraction, step ? pace : -pace};
}

// Takes a coordinate to a position in pixels, without regard to the border.
template <typename Real, typename Value>
struct AxisScale {
  template <typename Index>
  TF_ROI_INLINE AxisScale(Filter filter, const SampleRule& rule, Index length)
      : span(ConvertLanes<Value>(length - int{rule.align_corners})) {
    const bool is_signed = rule.units == Units::kSigned;
    const bool counts_from_centre = rule.units == Units::kPixels || rule.align_corners;
    shift = is_signed;
    pace = rule.units == Units::kPixels ? Value{} + 1 : span * (is_signed ? Real{0.5} : 1);
    offset = filter == Filter::kDiscrete ? 0.5f : counts_from_centre ? 0 : -0.5f;
  }

  TF_ROI_INLINE Value PositionOf(Value given) const {
    return Bounded((given + shift) * pace) + offset;
  }

  // Within an int's range, and far outside the map. NaN gives the lower bound. GCC has single
  // instructions for these two choices only if the bounds are no constants.
  TF_ROI_INLINE Value Bounded(Value value) const {
    const Value far = span + Real{1 << 30};
    return Min(Max(-far, value), far);
  }

  Value span;  // In pixels, from the corner that is -1 in signed units to the one that is 1.
  Value pace;
  Real shift, offset;
};

// One coordinate of a point. If that is NaN, its taps lie outside and weigh NaN.
template <typename Real, typename Value, typename Index>
class AxisSample {
 public:
  TF_ROI_INLINE AxisSample(Filter filter, const SampleRule& rule, Value given, Index length)
      : filter_(filter),
        border_(rule.border),
        is_aligned_(rule.align_corners),
        length_(given == given ? length : Index{}),
        scale_(filter, rule, length),
        pace_(scale_.pace) {
    // Infinity would give NaN where the pace is 0.
    Value position = scale_.PositionOf(scale_.Bounded(given));
    // A cubic's taps are each confined instead, as in PyTorch.
    if (filter != Filter::kCubic) position = Confine(position, &pace_);
    below_ = Floor(position);
    fraction_ = given == given ? position - ConvertLanes<Value>(below_) : given;
  }

  TF_ROI_INLINE AxisTap<Value, Index> Tap(int step) const {
    if (filter_ == Filter::kCubic) return CubicTap(step);
    if (filter_ == Filter::kLinear) {
      return LinearTap(step, Checked(below_ + step), fraction_, pace_);
    }
    const Index at_half = below_ + (below_ & 1);
    const Index nearest = fraction_ == Real{0.5}  ? at_half
                          : fraction_ < Real{0.5} ? below_
                                                  : below_ + 1;
    return {Checked(filter_ == Filter::kNearest ? nearest : below_), fraction_ * 0 + 1, Value{}};
  }

 private:
  static TF_ROI_INLINE Index Floor(Value value) {
    const Index cut = ConvertLanes<Index>(value);
    return ConvertLanes<Value>(cut) > value ? cut - 1 : cut;
  }

  TF_ROI_INLINE Index Checked(Index pixel) const {
    const Index outside = Index{} - 1;
    return pixel < length_ ? Max(pixel, outside) : outside;
  }

  // Brings a position onto the map, unless the border is zeros. `pace` is its slope.
  TF_ROI_INLINE Value Confine(Value position, Value* pace) const {
    if (border_ == Border::kZeros) return position;
    if (border_ == Border::kMirror) position = Mirror(position, pace);
    const Value last = ConvertLanes<Value>(length_ - 1);
    *pace = ((position > 0) & (position < last)) ? *pace : Value{};
    return Clamp(position, Value{}, last);
  }

  // One that is too far away for float32 to fold stays where it is.
  TF_ROI_INLINE Value Mirror(Value position, Value* pace) const {
    const Real start = is_aligned_ ? 0 : -0.5f;
    const Value period = Max(2 * scale_.span, Value{} + 2), distance = position - start;
    const Value rest =
        distance - period * ConvertLanes<Value>(Floor(distance / period + Real{0.5}));
    const Value size = Max(rest, -rest);
    // Only a rounded quotient leaves more than half a period.
    const auto is_past = size > period - size;
    const auto folds = Max(position, -position) < Real{1 << 23};
    *pace = (folds & ((rest < 0) != is_past)) ? -*pace : *pace;
    return folds ? (is_past ? period - size : size) + start : position;
  }

  // Keys's convolution kernel.
  TF_ROI_INLINE AxisTap<Value, Index> CubicTap(int step) const {
    constexpr Real kA = -0.75;
    Value unused = pace_;
    const Value place = Confine(ConvertLanes<Value>(below_ + (step - 1)), &unused);
    const Index pixel = Checked(ConvertLanes<Index>(place));
    const Value offset = fraction_ + static_cast<Real>(1 - step);
    const Value d = step < 2 ? offset : -offset, pace = step < 2 ? pace_ : -pace_;
    if (step == 1 || step == 2) {
      return {pixel, ((kA + 2) * d - (kA + 3)) * d * d + 1,
              (3 * (kA + 2) * d - 2 * (kA + 3)) * d * pace};
    }
    return {pixel, (((d - 5) * d + 8) * d - 4) * kA, ((3 * d - 10) * d + 8) * kA * pace};
  }

  const Filter filter_;
  const Border border_;
  const bool is_aligned_;
  const Index length_;
  const AxisScale<Real, Value> scale_;
  Value pace_, fraction_;
  Index below_;
};

template <typename Value, typename Index>
struct PointTap {
  decltype(Index{} < 0) is_outside;
  Index pixel;  // Among all of an image's. It means nothing outside the point's map.
  Value weight;
  Position<Value> slopes;
};

// The one slice of an image.
template <typename Value, typename Index>
TF_ROI_INLINE AxisTap<Value, Index> OnlySlice() {
  return {Index{}, Value{} + 1, Value{}};
}

template <typename Value, typename Index>
TF_ROI_INLINE PointTap<Value, Index> Cross(AxisTap<Value, Index> z, AxisTap<Value, Index> y,
                                           AxisTap<Value, Index> x, const Extent<Index>& map) {
  return {(z.pixel | y.pixel | x.pixel) < 0,
          map.first_pixel + (z.pixel * map.height + y.pixel) * map.width + x.pixel,
          z.weight * y.weight * x.weight,
          {z.weight * y.weight * x.slope, z.weight * y.slope * x.weight,
           z.slope * y.weight * x.weight}};
}

// Calls `visit(tap)` for each tap of a point, in the order of their pixels.
template <typename Real, typename Stencil, typename Value, typename Index, typename Visit>
TF_ROI_INLINE void ForEachTap(Stencil stencil, const SampleRule& rule, const Position<Value>& point,
                              const Extent<Index>& map, Visit&& visit) {
  using Axis = AxisSample<Real, Value, Index>;
  const Axis across(stencil.filter, rule, point.x, map.width);
  const Axis down(stencil.filter, rule, point.y, map.height);
  const auto visit_slice = [&](AxisTap<Value, Index> z) TF_ROI_INLINE_LAMBDA {
    stencil.ForEachStep([&](int row) TF_ROI_INLINE_LAMBDA {
      const AxisTap<Value, Index> y = down.Tap(row);
      stencil.ForEachStep(
          [&](int column) TF_ROI_INLINE_LAMBDA { visit(Cross(z, y, across.Tap(column), map)); });
    });
  };
  if constexpr (std::is_same_v<Stencil, Bilinear>) {
    visit_slice(OnlySlice<Value, Index>());
  } else {
    const Axis deep(stencil.filter, rule, point.z, map.depth);
    TF_ROI_NO_UNROLL
    for (int slice = 0; slice < (stencil.axes == 3 ? stencil.steps() : 1); ++slice) {
      visit_slice(stencil.axes == 3 ? deep.Tap(slice) : OnlySlice<Value, Index>());
    }
  }
}

// The gradient of one point and of its weight.
template <typename Value>
class PointSlopes {
 public:
  // `product` is the sum over the channels of the tap's pixel times the result's gradient.
  template <typename Index>
  TF_ROI_INLINE void Add(const PointTap<Value, Index>& tap, Value product) {
    of_sample_.x += tap.slopes.x * product;
    of_sample_.y += tap.slopes.y * product;
    of_sample_.z += tap.slopes.z * product;
    of_weight_ += tap.weight * product;
  }

  TF_ROI_INLINE Position<Value> OfPoint(Value weight) const {
    return {weight * of_sample_.x, weight * of_sample_.y, weight * of_sample_.z};
  }
  TF_ROI_INLINE Value of_weight() const { return of_weight_; }

 private:
  Position<Value> of_sample_{};
  Value of_weight_{};
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_SAMPLING_GEOMETRY_H_
