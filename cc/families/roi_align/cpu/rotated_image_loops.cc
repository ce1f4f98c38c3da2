#include "cc/families/roi_align/cpu/rotated_image_loops.h"

#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/simd/lanes.h"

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

// A sample in each lane. One that would read past `last_pixel`, or past an edge, gets NaN weights.
TF_ROI_INLINE void Place(Point first, Point step, int count, Point map_size, double last_pixel,
                         float share, PlacedSamples* placed) {
  constexpr int kLanes = kFullLanes<double>;
  using Doubles = Full<double>;
  using Integers = Vector<int32_t, kLanes>;
  using Floats = Vector<float, kLanes>;
  Doubles bins = __builtin_convertvector(LaneNumbers<double>(), Doubles);
  for (int at = 0; at < count; at += kLanes, bins += kLanes) {
    Doubles x = first.x + bins * step.x, y = first.y + bins * step.y;
    const auto is_inside = (x >= 0) & (y >= 0) & (x < map_size.x - 1) & (y < map_size.y - 1) &
                           (y * map_size.x + x <= last_pixel);
    x = is_inside ? x : 0, y = is_inside ? y : 0;
    const Integers column = __builtin_convertvector(x, Integers);
    const Integers row = __builtin_convertvector(y, Integers);
    const auto fraction = [](Doubles place, Integers pixel) TF_ROI_INLINE_LAMBDA {
      return __builtin_convertvector(place - __builtin_convertvector(pixel, Doubles), Floats);
    };
    const Floats lower = fraction(y, row) * share;
    StoreBits(row * static_cast<int>(map_size.x) + column, placed->pixels + at);
    StoreBits(share - lower, placed->upper + at);
    StoreBits(lower, placed->lower + at);
    StoreBits(fraction(is_inside ? x : __builtin_nan(""), column), placed->right + at);
  }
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
uint64_t StoreRun(Plane<const Source> map, int height, const SampleLattice& lattice, int row,
                  Range columns, T* result) {
  const int64_t right = map.channels, down = map.width * map.channels;
  const int64_t last_value = height * down - down - kPairValues;
  const int count = columns.size();
  if (last_value < 0) return ~uint64_t{0} >> (kRunBins - count);
  const Point map_size{static_cast<double>(map.width), static_cast<double>(height)};
  const Point step{lattice.along.x * lattice.bin_width, lattice.along.y * lattice.bin_width};
  const double last_pixel = last_value / right;
  const int64_t ahead = BytesAhead(map, lattice);
  alignas(PairPart) float sums[kRunBins][kPairValues];
  for (int i = 0; i < lattice.bin_height; ++i) {
    for (int j = 0; j < lattice.bin_width; ++j) {
      const double line = 1.0 * row * lattice.bin_height + i;
      const double number = 1.0 * columns.begin * lattice.bin_width + j;
      const Point first{lattice.first.x + number * lattice.along.x + line * lattice.down.x,
                        lattice.first.y + number * lattice.along.y + line * lattice.down.y};
      PlacedSamples placed;
      Place(first, step, count, map_size, last_pixel, lattice.share, &placed);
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
  return {StoreRun<T, Source>, StoreTaps<T, Source>, WidenAll<T>};
}

template RotatedImageLoops<Float16> RotatedImageLoops<Float16>::For<kThisIsa>();
template RotatedImageLoops<BFloat16> RotatedImageLoops<BFloat16>::For<kThisIsa>();
template RotatedImageLoops<float> RotatedImageLoops<float>::For<kThisIsa>();
template RotatedImageLoops<float, uint8_t> RotatedImageLoops<float, uint8_t>::For<kThisIsa>();

}  // namespace tf_roi::cpu
