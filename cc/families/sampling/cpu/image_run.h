// Places the points of the image loops on their map. The rules of simd.h apply.
#ifndef TF_ROI_CC_FAMILIES_SAMPLING_CPU_IMAGE_RUN_H_
#define TF_ROI_CC_FAMILIES_SAMPLING_CPU_IMAGE_RUN_H_

#include "cc/cpu/runtime/memory.h"
#include "cc/families/sampling/cpu/image_loops.h"
#include "cc/families/sampling/cpu/point_lanes.h"

namespace tf_roi::cpu {
namespace {

using Tap = AxisTap<Floats, Indices>;

TF_ROI_INLINE Tap Choose(Indices condition, Tap a, Tap b) {
  return {condition ? a.pixel : b.pixel, condition ? a.weight : b.weight,
          condition ? a.slope : b.slope};
}

// The processor's own prefetcher stays too little ahead, since the steps of a run take turns.
template <int kCount>
TF_ROI_INLINE Numbers<kCount> ReadVector(const float* of_run, int vector) {
  constexpr int kVectorsAhead = 28, kBytes = kLanes * kCount * sizeof(float);
  TF_ROI_UNROLL
  for (int at = 0; at < kBytes; at += kCacheLine) {
    Prefetch(of_run, (vector + kVectorsAhead) * kBytes + at);
  }
  return Numbers<kCount>::Read(of_run + vector * kLanes * kCount);
}

// The taps of one vector of points. Each row is read as a pair of neighbours on the map.
template <bool kAreInner>
struct PairedTaps {
  Tap columns[2], rows[2];

  TF_ROI_INLINE auto At(int row, int side) const {
    return Cross(OnlySlice<Floats, Indices>(), rows[row], columns[side], Extent<Indices>{});
  }
  static TF_ROI_INLINE Floats OnMap(const PointTap<Floats, Indices>& tap, Floats value) {
    if constexpr (kAreInner) return value;
    return tap.is_outside ? 0 : value;
  }
};

// Points are placed a run at a time, and then used. One loop for both steps would be a chain that
// is longer than a processor looks ahead.
//
// Most vectors are inner: their points lie between the centres of the outer pixels, where no border
// matters. That saves half of the work, and changes no bit.
class Run {
 public:
  static constexpr int kVectors = 16, kPoints = kVectors * kLanes;

  TF_ROI_INLINE explicit Run(const ImagePoints& image)
      : rule_(image.rule),
        width_(Indices{} + image.width),
        height_(Indices{} + image.height),
        across_(Filter::kLinear, rule_, width_),
        down_(Filter::kLinear, rule_, height_) {}

  [[gnu::noinline]] void Place(const float* points, int vectors) {
    const auto across = across_, down = down_;  // Copies, which no store can change.
    const Indices width = width_;
    // Folding rounds even those positions that it does not move.
    const Floats right =
        rule_.border == Border::kMirror ? Floats{} : ConvertLanes<Floats>(width - 1);
    const Floats bottom = ConvertLanes<Floats>(height_ - 1);
    unsigned outer = 0;
    for (int vector = 0; vector < vectors; ++vector) {
      const auto point = ReadVector<2>(points, vector);
      const Floats x = across.PositionOf(point.of[0]), y = down.PositionOf(point.of[1]);
      const Indices is_inner = (x > 0) & (x < right) & (y > 0) & (y < bottom);
      const Indices column = ConvertLanes<Indices>(x), row = ConvertLanes<Indices>(y);
      fractions_[vector] = {{x - ConvertLanes<Floats>(column), y - ConvertLanes<Floats>(row)}};
      const Indices pair = (row & is_inner) * width + (column & is_inner);
      pairs_[0][vector] = pair, pairs_[1][vector] = pair + width;
      outer |= unsigned{!AreAll(is_inner)} << vector;
    }
    vectors_ = vectors, outer_ = outer;
    ForEachBit(outer, [&](int vector) TF_ROI_INLINE_LAMBDA {
      PlaceOuter(vector, ReadVector<2>(points, vector));
    });
  }

  TF_ROI_INLINE int vectors() const { return vectors_; }
  // The left pixel of a point's pair in one of its two rows.
  TF_ROI_INLINE int PairOf(int row, int vector, int lane) const {
    return Opaque(reinterpret_cast<const int32_t*>(pairs_[row] + vector))[lane];
  }
  TF_ROI_INLINE int last_pair() const {
    Indices last{};
    for (int i = 0; i < vectors_; ++i) last = Max(last, Max(pairs_[0][i], pairs_[1][i]));
    return LargestLane<int32_t, kLanes>(last);
  }

  // Calls `visit(taps)`.
  template <typename Visit>
  TF_ROI_INLINE void WithTaps(int vector, Visit&& visit) const {
    if (outer_ >> vector & 1) return visit(outer_taps_[vector]);
    PairedTaps<true> taps;
    Bilinear::ForEachStep([&](int step) TF_ROI_INLINE_LAMBDA {
      taps.columns[step] = LinearTap(step, Indices{}, fractions_[vector].of[0], across_.pace);
      taps.rows[step] = LinearTap(step, Indices{}, fractions_[vector].of[1], down_.pace);
    });
    visit(taps);
  }

  // Calls `visit(row, side, the pixel's channels)`.
  template <int kChannels, typename Visit>
  TF_ROI_INLINE void ForEachPixel(int vector, const float* pixels, Visit&& visit) const {
    Bilinear::ForEachStep([&](int row) TF_ROI_INLINE_LAMBDA {
      const auto pair = Numbers<2 * kChannels>::Gather([&](int lane) TF_ROI_INLINE_LAMBDA {
        return pixels + int64_t{PairOf(row, vector, lane)} * kChannels;
      });
      Bilinear::ForEachStep(
          [&](int side) TF_ROI_INLINE_LAMBDA { visit(row, side, pair.of + side * kChannels); });
    });
  }

 private:
  TF_ROI_INLINE void PlaceOuter(int vector, Numbers<2> point) {
    using Axis = AxisSample<float, Floats, Indices>;
    const Axis across(Filter::kLinear, rule_, point.of[0], width_);
    const Axis down(Filter::kLinear, rule_, point.of[1], height_);
    PairedTaps<false>& taps = outer_taps_[vector];
    // Where one tap lies outside the map, the other is on the wrong side of its pair.
    const Tap left = across.Tap(0), right = across.Tap(1);
    const Indices column = Min(Max(left.pixel, Indices{}), width_ - 2), fits = column == left.pixel;
    taps.columns[0] = Choose(fits, left, right), taps.columns[1] = Choose(fits, right, left);
    Bilinear::ForEachStep([&](int row) TF_ROI_INLINE_LAMBDA {
      taps.rows[row] = down.Tap(row);
      pairs_[row][vector] = Max(taps.rows[row].pixel, Indices{}) * width_ + column;
    });
  }

  const SampleRule rule_;
  const Indices width_, height_;
  const AxisScale<float, Floats> across_, down_;
  int vectors_ = 0;
  unsigned outer_ = 0;  // A bit for each vector that is not inner.
  Indices pairs_[2][kVectors];
  Numbers<2> fractions_[kVectors];
  PairedTaps<false> outer_taps_[kVectors];
};

// Calls `visit(run, upstream, results)`, with those of the run's first point. A point has
// `kUpstream` and `kResults` of them. If the last vector is not full, they are padded copies.
template <int kUpstream, int kResults, typename Visit>
TF_ROI_INLINE void ForEachRun(const ImagePoints& image, const float* upstream, float* results,
                              Visit&& visit) {
  constexpr int kRoom = ImageLoops::kMostChannels * Run::kPoints;
  float padded_points[2 * Run::kPoints], padded_upstream[kRoom], padded_results[kRoom];
  Run run(image);
  for (int64_t first = 0; first < image.count; first += Run::kPoints) {
    const int count = Min<int64_t>(Run::kPoints, image.count - first);
    const int vectors = CeilDiv(count, kLanes);
    const bool is_padded = count % kLanes != 0;
    const auto padded = [&](const float* from, int width, float* copy) TF_ROI_INLINE_LAMBDA {
      if (!is_padded || width == 0) return from + first * width;
      __builtin_memset(copy, 0, vectors * kLanes * width * sizeof(float));
      __builtin_memcpy(copy, from + first * width, count * width * sizeof(float));
      return static_cast<const float*>(copy);
    };
    run.Place(padded(image.points, 2, padded_points), vectors);
    float* const own = results + first * kResults;
    visit(run, padded(upstream, kUpstream, padded_upstream), is_padded ? padded_results : own);
    if (kResults > 0 && is_padded) {
      __builtin_memcpy(own, padded_results, count * kResults * sizeof(float));
    }
  }
}

}  // namespace
}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_SAMPLING_CPU_IMAGE_RUN_H_
