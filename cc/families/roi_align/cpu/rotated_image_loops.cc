#include "cc/families/roi_align/cpu/rotated_image_loops.h"

#include "cc/cpu/runtime/memory.h"
#include "cc/families/roi_align/cpu/lattice_lanes.h"

namespace tf_roi::cpu {
namespace {

// A pixel's channels, and after them some other values.
using Pixel = Vector<float, kImageChannels>;
// Two neighbouring pixels take one load, and one vector where that is wide enough.
constexpr int kPairValues = 2 * kImageChannels, kPairLanes = Min(kPairValues, kFullLanes<float>);
using PairPart = Vector<float, kPairLanes>;

// One sample of each bin of a run.
struct PlacedSamples {
  int pixels[kRunBins];  // The upper left of its four.
  float upper[kRunBins];
  float lower[kRunBins];
  float right[kRunBins];
};

// A sample off the map gets no weight. One that would read past `last_pixel`, or past an edge, gets
// NaN weights.
TF_ROI_INLINE void List(SampleLanes samples, const Rectangle& map, int last_pixel, float share,
                        int at, PlacedSamples* placed) {
  Integers is_inside = samples.ReadOnly(map);
  Integers pixels = (samples.row & is_inside) * map.columns.end + (samples.column & is_inside);
  is_inside &= pixels <= last_pixel;
  Floats shares = Splat(share);
  if (LaneBits(is_inside) != (1u << kSampleLanes) - 1) {
    const Integers is_near = samples.MayRead(map);
    pixels &= is_inside;
    shares = is_inside ? shares : is_near ? Splat(__builtin_nanf("")) : Floats{};
  }
  const Floats lower = samples.lower * shares;
  StoreBits(pixels, placed->pixels + at);
  StoreBits(shares - lower, placed->upper + at);
  StoreBits(lower, placed->lower + at);
  StoreBits(samples.right, placed->right + at);
}

// From a sample to one that is a few rows of bins further. That one is prefetched, since the
// processor cannot follow a slanted line by itself.
template <typename Source>
TF_ROI_INLINE int64_t BytesAhead(Plane<const Source> map, const SampleLattice& lattice) {
  constexpr double kRows = 3, kMostPixels = 64;
  const auto whole = [&](double step) TF_ROI_INLINE_LAMBDA {
    return static_cast<int64_t>(
        Max(-kMostPixels, Min(kRows * lattice.bin_height * step, kMostPixels)));
  };
  return (whole(lattice.down.y) * map.width + whole(lattice.down.x)) * map.channels *
         int64_t{sizeof(Source)};
}

// The values of the left and the right pixels are summed apart.
template <bool kIsFirst, typename Source>
TF_ROI_INLINE void AddSamples(Plane<const Source> map, const PlacedSamples& placed, int count,
                              int64_t ahead, float (*sums)[kPairValues]) {
  const int64_t down = map.width * map.channels;
  for (int at = 0; at < kPairValues; at += kPairLanes) {
    PairPart is_left;
    for (int lane = 0; lane < kPairLanes; ++lane) is_left[lane] = at + lane < map.channels;
    const PairPart sign = 1 - 2 * is_left;
    for (int bin = 0; bin < count; ++bin) {
      const Source* pixel = map.data + placed.pixels[bin] * map.channels + at;
      if (kIsFirst) Prefetch(pixel, ahead);
      const PairPart mixed = placed.upper[bin] * Load<kPairLanes>(pixel) +
                             placed.lower[bin] * Load<kPairLanes>(pixel + down);
      const PairPart term = (is_left + sign * placed.right[bin]) * mixed;
      StoreBits(kIsFirst ? term : term + Load<kPairLanes>(sums[bin] + at), sums[bin] + at);
    }
  }
}

template <typename T, typename Source>
uint64_t StoreRun(Plane<const Source> map, const Rectangle& pixels, const SampleLattice& lattice,
                  const BinRun& run, T* result) {
  const int64_t right = map.channels, down = map.width * map.channels;
  const int64_t last_value = pixels.rows.end * down - down - kPairValues;
  const int count = run.columns.size();
  if (last_value < 0) return run.all();
  const int last_pixel = static_cast<int>(last_value / right);
  const float share = lattice.share;
  const int64_t ahead = BytesAhead(map, lattice);
  alignas(PairPart) float sums[kRunBins][kPairValues];
  for (int i = 0; i < lattice.bin_height; ++i) {
    for (int j = 0; j < lattice.bin_width; ++j) {
      PlacedSamples placed;
      const auto list = [&, pixels](int at, SampleLanes samples) TF_ROI_INLINE_LAMBDA {
        List(samples, pixels, last_pixel, share, at, &placed);
      };
      if (!ForEachVector(lattice, run, i, j, list)) return run.all();
      i + j == 0 ? AddSamples<true>(map, placed, count, ahead, sums)
                 : AddSamples<false>(map, placed, count, ahead, sums);
    }
  }
  const auto total = [&](int bin) TF_ROI_INLINE_LAMBDA {
    return Load<kImageChannels>(sums[bin]) + Load<kImageChannels>(sums[bin] + right);
  };
  // Each store spills into the next bin, so the last ones need room to spare.
  T packed[(kRunBins + 1) * kImageChannels];
  const auto is_channel = Vector<int32_t, kImageChannels>{0, 1, 2, 3} < static_cast<int>(right);
  Vector<int32_t, kImageChannels> is_nan{};
  for (int bin = 0; bin < count; ++bin) {
    const Pixel pixel = total(bin);
    Store<kImageChannels>(pixel, packed + bin * right);
    is_nan |= pixel != pixel;
  }
  __builtin_memcpy(result, packed, count * right * sizeof(T));
  const auto any = [&](auto lanes) TF_ROI_INLINE_LAMBDA {
    const auto halves = BitCast<Vector<uint64_t, 2>>(lanes & is_channel);
    return (halves[0] | halves[1]) != 0;
  };
  uint64_t doubtful = 0;
  if (!any(is_nan)) return doubtful;
  for (int bin = 0; bin < count; ++bin) doubtful |= uint64_t{any(total(bin) != total(bin))} << bin;
  return doubtful;
}

template <typename T, typename Source>
void StoreTaps(Plane<const Source> map, TapMatrix<float> bins, T* result) {
  for (int bin = 0; bin < bins.lines; ++bin, result += map.channels) {
    ForEachCoarseBlock<kFullLanes<float>, 1>(map.channels, [&](auto block, int64_t channel) {
      constexpr int kLanes = decltype(block)::kLanes;
      Vector<float, kLanes> sum{};
      for (const Tap<float>& tap : bins[bin]) {
        sum += tap.weight * Load<kLanes>(map.At(0, tap.index) + channel);
      }
      Store<kLanes>(sum, result + channel);
    });
  }
}

// Of one sample of each bin of a run. A pixel outside the window has the offset -1.
struct Corners {
  int offsets[4][kRunBins];
  float weights[4][kRunBins];
};

TF_ROI_INLINE void List(const SampleLanes& samples, const GradientWindow& window, float share,
                        int at, Corners* corners) {
  const auto& [rows, columns] = window.pixels;
  const Floats lower = samples.lower * share;
  TF_ROI_UNROLL
  for (int i = 0; i < 4; ++i) {
    const Integers row = samples.row + i / 2, column = samples.column + i % 2;
    const Integers counts = AreIn(row, rows) & AreIn(column, columns);
    const Integers y = (row - rows.begin) & counts;
    const Integers x = (column - columns.begin) & counts;
    const Floats weight =
        (i / 2 ? lower : share - lower) * (i % 2 ? samples.right : 1 - samples.right);
    StoreBits((y * static_cast<int>(window.sums.width) + x) | ~counts, corners->offsets[i] + at);
    StoreBits(weight, corners->weights[i] + at);
  }
}

// Returns the bins whose gradient is not finite, which must not reach a pixel without weight.
template <int kChannels>
uint64_t Spread(const float* gradient, const Corners& corners, uint64_t bins, float* sums) {
  uint64_t left = 0;
  ForEachBit(bins, [&](int bin) TF_ROI_INLINE_LAMBDA {
    const float* own = gradient + bin * kChannels;
    float total = own[0];
    for (int channel = 1; channel < kChannels; ++channel) total += own[channel];
    if (!IsFinite(total)) {
      left |= uint64_t{1} << bin;
      return;
    }
    ForEachBlock<kImageChannels, 1>(kChannels, [&](auto block, int64_t at) TF_ROI_INLINE_LAMBDA {
      constexpr int kWidth = decltype(block)::kLanes;
      const auto values = Load<kWidth>(own + at);
      TF_ROI_UNROLL
      for (int i = 0; i < 4; ++i) {
        const int offset = corners.offsets[i][bin];
        if (offset < 0) continue;
        float* pixel = sums + offset * kChannels + at;
        Store<kWidth>(Load<kWidth>(pixel) + corners.weights[i][bin] * values, pixel);
      }
    });
  });
  return left;
}

uint64_t ScatterRun(const float* gradient, const SampleLattice& lattice, const BinRun& run,
                    uint64_t bins, int sample, const GradientWindow& window) {
  Corners corners;
  uint64_t near = 0, inside = 0;
  const auto list = [&](int at, SampleLanes samples) TF_ROI_INLINE_LAMBDA {
    const uint64_t own = LaneBits(samples.MayRead(window.pixels));
    if (own == 0) return;
    near |= own << at;
    inside |= uint64_t{LaneBits(samples.ReadOnly(window.map))} << at;
    List(samples, window, lattice.share, at, &corners);
  };
  const int line = sample / lattice.bin_width, number = sample % lattice.bin_width;
  if (!ForEachVector(lattice, run, line, number, list)) return bins;
  bins &= near;
  constexpr decltype(&Spread<1>) kSpreads[kImageChannels] = {Spread<1>, Spread<2>, Spread<3>,
                                                             Spread<4>};
  const auto spread = kSpreads[window.sums.channels - 1];
  return (bins & ~inside) | spread(gradient, corners, bins & inside, window.sums.data);
}

template <typename T>
void WidenAll(const T* values, int64_t size, float* result) {
  ForEachCoarseBlock<kFullLanes<float>, 1>(size, [=](auto block, int64_t at) TF_ROI_INLINE_LAMBDA {
    constexpr int kLanes = decltype(block)::kLanes;
    Store<kLanes>(Load<kLanes>(values + at), result + at);
  });
}

}  // namespace

template <typename T, typename Source>
template <Isa>
RotatedImageLoops<T, Source> RotatedImageLoops<T, Source>::For() {
  return {StoreRun<T, Source>, StoreTaps<T, Source>, ScatterRun, WidenAll<T>};
}

template RotatedImageLoops<Float16> RotatedImageLoops<Float16>::For<kThisIsa>();
template RotatedImageLoops<BFloat16> RotatedImageLoops<BFloat16>::For<kThisIsa>();
template RotatedImageLoops<float> RotatedImageLoops<float>::For<kThisIsa>();
template RotatedImageLoops<float, uint8_t> RotatedImageLoops<float, uint8_t>::For<kThisIsa>();

}  // namespace tf_roi::cpu
