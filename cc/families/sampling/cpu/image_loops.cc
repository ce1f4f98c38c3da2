#include "cc/families/sampling/cpu/image_loops.h"

#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/simd/simd.h"

namespace tf_roi::cpu {
namespace {

// A vector is filled by one load for each lane, so wider ones would save little.
constexpr int kLanes = Min(kFullLanes<float>, 8);
constexpr auto kEachLane = std::make_integer_sequence<int, kLanes>();
using Floats = Vector<float, kLanes>;
using Indices = Vector<int32_t, kLanes>;
using Tap = AxisTap<Floats, Indices>;

// A vector for each of the numbers that a point has.
template <int kCount>
struct Numbers {
  Floats of[kCount];

  static TF_ROI_INLINE Numbers Read(const float* from) {
    float planes[kCount][kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      TF_ROI_UNROLL
      for (int i = 0; i < kCount; ++i) planes[i][lane] = from[lane * kCount + i];
    }
    return LoadBits<Numbers>(planes);
  }

  TF_ROI_INLINE void Write(float* to) const {
    float planes[kCount][kLanes];
    __builtin_memcpy(planes, of, sizeof(planes));
    for (int lane = 0; lane < kLanes; ++lane) {
      TF_ROI_UNROLL
      for (int i = 0; i < kCount; ++i) to[lane * kCount + i] = planes[i][lane];
    }
  }
};

// Reads two neighbouring values from each lane's address, with one load. The shuffles stay inside
// groups of four lanes, which makes them cheap.
template <int... kLane, int... kPair>
TF_ROI_INLINE void GatherPairs(const float* const* addresses, int offset, Floats* to,
                               std::integer_sequence<int, kLane...>,
                               std::integer_sequence<int, kPair...>) {
  const auto pairs = [&](int first) TF_ROI_INLINE_LAMBDA {
    return BitCast<Floats>(Vector<double, kLanes / 2>{
        LoadBits<double>(addresses[kPair / 2 * 4 + kPair % 2 + first] + offset)...});
  };
  const Floats a = pairs(0), b = pairs(2);
  to[0] = Shuffle<(kLane / 4 * 4 + kLane % 2 * 2 + kLane % 4 / 2 * kLanes)...>(a, b);
  to[1] = Shuffle<(kLane / 4 * 4 + kLane % 2 * 2 + kLane % 4 / 2 * kLanes + 1)...>(a, b);
}

// The reverse: adds each lane's two values at its address.
TF_ROI_INLINE void AddPairs(Numbers<2> values, float* const* addresses, int offset) {
  using Pair = Vector<float, 2>;
  float pairs[2 * kLanes];
  values.Write(pairs);
  // The even lanes go first. A load that overlaps half of a recent store would have to wait.
  TF_ROI_UNROLL
  for (int turn = 0; turn < kLanes; ++turn) {
    const int lane = turn * 2 % kLanes + turn * 2 / kLanes;
    float* to = addresses[lane] + offset;
    StoreBits(LoadBits<Pair>(to) + LoadBits<Pair>(pairs + 2 * lane), to);
  }
}

TF_ROI_INLINE Tap Choose(Indices condition, Tap a, Tap b) {
  return {condition ? a.pixel : b.pixel, condition ? a.weight : b.weight,
          condition ? a.slope : b.slope};
}

// The taps of one vector of points. Each row is read as a pair of neighbours on the map.
struct PairedTaps {
  Tap columns[2], rows[2];
  int32_t pairs[2][kLanes];

  TF_ROI_INLINE void Place(const SampleRule& rule, const Extent<Indices>& map,
                           const float* points) {
    using Axis = AxisSample<float, Floats, Indices>;
    const Floats a = LoadBits<Floats>(points), b = LoadBits<Floats>(points + kLanes);
    const Axis across(Filter::kLinear, rule, Alternate<0>(a, b, kEachLane), map.width);
    const Axis down(Filter::kLinear, rule, Alternate<1>(a, b, kEachLane), map.height);
    // Where one tap lies outside the map, the other is on the wrong side of its pair.
    const Tap left = across.Tap(0), right = across.Tap(1);
    const Indices column = Min(Max(left.pixel, Indices{}), map.width - 2);
    const Indices fits = column == left.pixel;
    columns[0] = Choose(fits, left, right), columns[1] = Choose(fits, right, left);
    Bilinear::ForEachStep([&](int row) TF_ROI_INLINE_LAMBDA {
      rows[row] = down.Tap(row);
      StoreBits(Max(rows[row].pixel, Indices{}) * map.width + column, pairs[row]);
    });
  }

  TF_ROI_INLINE auto At(int row, int side) const {
    return Cross(OnlySlice<Floats, Indices>(), rows[row], columns[side], Extent<Indices>{});
  }

  // Calls `visit(tap, its pixel's channels)`.
  template <int kChannels, typename Visit>
  TF_ROI_INLINE void ForEachPixel(const float* pixels, Visit&& visit) const {
    Bilinear::ForEachStep([&](int row) TF_ROI_INLINE_LAMBDA {
      const float* addresses[kLanes];
      TF_ROI_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        addresses[lane] = pixels + int64_t{pairs[row][lane]} * kChannels;
      }
      Floats values[2 * kChannels];
      TF_ROI_UNROLL
      for (int at = 0; at < 2 * kChannels; at += 2) {
        GatherPairs(addresses, at, values + at, kEachLane,
                    std::make_integer_sequence<int, kLanes / 2>());
      }
      Bilinear::ForEachStep(
          [&](int side) TF_ROI_INLINE_LAMBDA { visit(At(row, side), values + side * kChannels); });
    });
  }
};

// Calls `visit(taps, their first point)` for whole vectors. One loop for both steps would be a
// chain that is longer than a processor looks ahead.
template <typename Visit>
TF_ROI_INLINE void ForEachVector(const ImagePoints& image, Visit&& visit) {
  constexpr int kPlacedAtOnce = 16;
  const Extent<Indices> map{Indices{} + image.width, Indices{} + image.height, Indices{},
                            Indices{}};
  const int64_t vectors = image.count / kLanes;
  const int64_t bytes = int64_t{image.width} * image.height * image.channels * sizeof(float);
  const int64_t lines_of_vector =
      image.next_pixels ? CeilDiv(bytes / kCacheLine, Max<int64_t>(vectors, 1)) : 0;
  uintptr_t next = reinterpret_cast<uintptr_t>(image.next_pixels);
  PairedTaps taps[kPlacedAtOnce];
  for (int64_t first = 0; first < vectors; first += kPlacedAtOnce) {
    const int64_t count = Min<int64_t>(kPlacedAtOnce, vectors - first);
    for (int i = 0; i < count; ++i) {
      taps[i].Place(image.rule, map, image.points + (first + i) * 2 * kLanes);
      for (int line = 0; line < lines_of_vector; ++line, next += kCacheLine) {
        __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 2);
      }
    }
    for (int i = 0; i < count; ++i) visit(taps[i], (first + i) * kLanes);
  }
}

template <int kChannels>
void SampleVectors(const ImagePoints image, const float* /*upstream*/, float* samples) {
  ForEachVector(image, [&](const PairedTaps& taps, int64_t point) TF_ROI_INLINE_LAMBDA {
    Numbers<kChannels> sums{};
    const auto add = [&](const auto& tap, const Floats* pixel) TF_ROI_INLINE_LAMBDA {
      TF_ROI_UNROLL
      for (int i = 0; i < kChannels; ++i) sums.of[i] += tap.weight * (tap.is_inside ? pixel[i] : 0);
    };
    taps.ForEachPixel<kChannels>(image.pixels, add);
    sums.Write(samples + point * kChannels);
  });
}

template <int kChannels>
void DifferentiateVectors(const ImagePoints image, const float* upstream, float* points_gradient) {
  ForEachVector(image, [&](const PairedTaps& taps, int64_t point) TF_ROI_INLINE_LAMBDA {
    const auto gradient = Numbers<kChannels>::Read(upstream + point * kChannels);
    PointSlopes<Floats> slopes;
    const auto add = [&](const auto& tap, const Floats* pixel) TF_ROI_INLINE_LAMBDA {
      Floats product = gradient.of[0] * pixel[0];
      TF_ROI_UNROLL
      for (int i = 1; i < kChannels; ++i) product += gradient.of[i] * pixel[i];
      slopes.Add(tap, tap.is_inside ? product : 0);
    };
    taps.ForEachPixel<kChannels>(image.pixels, add);
    const Position<Floats> found = slopes.OfPoint(Floats{} + 1);
    Numbers<2>{{found.x, found.y}}.Write(points_gradient + point * 2);
  });
}

template <int kChannels>
void ScatterVectors(const ImagePoints image, const float* upstream, float* totals) {
  const uint32_t band_size = image.band.size();
  float outside_band[2 * kChannels] = {};
  ForEachVector(image, [&](const PairedTaps& taps, int64_t point) TF_ROI_INLINE_LAMBDA {
    const auto gradient = Numbers<kChannels>::Read(upstream + point * kChannels);
    Bilinear::ForEachStep([&](int row) TF_ROI_INLINE_LAMBDA {
      float* addresses[kLanes];
      TF_ROI_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        const int pixel = taps.pairs[row][lane];
        const bool is_own = static_cast<uint32_t>(pixel - image.band.begin) < band_size;
        addresses[lane] = is_own ? totals + int64_t{pixel} * kChannels : outside_band;
      }
      Floats shares[2 * kChannels];
      Bilinear::ForEachStep([&](int side) TF_ROI_INLINE_LAMBDA {
        const auto tap = taps.At(row, side);
        TF_ROI_UNROLL
        for (int i = 0; i < kChannels; ++i) {
          shares[side * kChannels + i] = tap.is_inside ? tap.weight * gradient.of[i] : 0;
        }
      });
      TF_ROI_UNROLL
      for (int at = 0; at < 2 * kChannels; at += 2)
        AddPairs({{shares[at], shares[at + 1]}}, addresses, at);
    });
  });
}

using VectorLoop = void (*)(ImagePoints, const float* upstream, float* results);

// The points that do not fill a vector go through the same loop, as padded copies. Where
// a point has no results of its own, the padding adds zeros to those that all share.
void RunToTheEnd(VectorLoop loop, ImagePoints image, const float* upstream, float* results,
                 int results_of_point) {
  loop(image, upstream, results);
  const int64_t left = image.count % kLanes, done = image.count - left;
  if (left == 0) return;
  constexpr int kRoom = ImageLoops::kMostChannels * kLanes;
  float last_points[2 * kLanes] = {}, last_upstream[kRoom] = {}, last_results[kRoom];
  const auto copy = [=](const float* from, int width, float* to) {
    __builtin_memcpy(to, from, left * width * sizeof(float));
  };
  copy(image.points + done * 2, 2, last_points);
  if (upstream) copy(upstream + done * image.channels, image.channels, last_upstream);
  image.points = last_points, image.count = kLanes, image.next_pixels = nullptr;
  loop(image, last_upstream, results_of_point ? last_results : results);
  copy(last_results, results_of_point, results + done * results_of_point);
}

void Sample(const ImagePoints& image, float* samples) {
  constexpr VectorLoop kByChannels[] = {SampleVectors<1>, SampleVectors<2>, SampleVectors<3>,
                                        SampleVectors<4>};
  RunToTheEnd(kByChannels[image.channels - 1], image, nullptr, samples, image.channels);
}

void Differentiate(const ImagePoints& image, const float* upstream, float* points_gradient) {
  constexpr VectorLoop kByChannels[] = {DifferentiateVectors<1>, DifferentiateVectors<2>,
                                        DifferentiateVectors<3>, DifferentiateVectors<4>};
  RunToTheEnd(kByChannels[image.channels - 1], image, upstream, points_gradient, 2);
}

void Scatter(const ImagePoints& image, const float* upstream, float* totals) {
  constexpr VectorLoop kByChannels[] = {ScatterVectors<1>, ScatterVectors<2>};
  RunToTheEnd(kByChannels[image.channels - 1], image, upstream, totals, 0);
}

}  // namespace

template <Isa>
ImageLoops ImageLoops::For() {
  return {Sample, Differentiate, Scatter};
}

template ImageLoops ImageLoops::For<kThisIsa>();

}  // namespace tf_roi::cpu
