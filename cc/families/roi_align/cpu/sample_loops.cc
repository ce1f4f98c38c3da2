#include "cc/families/roi_align/cpu/sample_loops.h"

#include "cc/cpu/simd/index_vectors.h"
#include "cc/cpu/simd/simd.h"
#include "cc/families/roi_align/maxima.h"

namespace tf_roi::cpu {
namespace {

// Finding a sample's pixels costs more than reading a few vectors of them, so blocks are large.
template <typename T, typename Visit>
TF_ROI_INLINE void ForEachWinnerBlock(int64_t channels, Visit&& visit) {
  ForEachChannelBlock<T, 4, /*kTuned=*/false>(channels, visit);
}

// Calls `visit(rows, columns, offset)` with each bin's samples and its offset in the crop.
template <typename Real, typename Visit>
TF_ROI_INLINE void ForEachBin(const BinTable<Real>& bins, int64_t crop_width, int64_t channels,
                              Visit&& visit) {
  for (int64_t y = 0; y < bins.height; ++y) {
    for (int64_t x = 0; x < bins.width; ++x) {
      visit(bins.rows[y], bins.columns[x], (y * crop_width + x) * channels);
    }
  }
}

template <AlignMode kMode, typename T, typename Real>
void FindWinnersAs(Plane<const T> map, BinTable<Real> bins, int64_t* winners, bool stream) {
  ForEachBin(bins, bins.width, map.channels, [&](const auto rows, const auto columns, int64_t bin) {
    ForEachWinnerBlock<T>(map.channels, [&](auto block, int64_t channel) TF_ROI_INLINE_LAMBDA {
      constexpr int kLanes = block.kLanes, kCount = block.kCount;
      BinMaximum<Vector<Real, kLanes>, IndexVector<T, kLanes>, kCount> maximum;
      maximum.Find(rows, columns, kMode, [&](int y, int x, auto& values) TF_ROI_INLINE_LAMBDA {
        const T* pixel = Opaque(map.At(y, x) + channel);
        TF_ROI_UNROLL
        for (int i = 0; i < kCount; ++i) values[i] = Load<kLanes>(pixel + i * kLanes);
      });
      TF_ROI_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const auto term = maximum.term[i];  // As PackWinner does.
        StoreHalves<kLanes>(term, term < 0 ? term : maximum.row[i],
                            winners + bin + channel + i * kLanes, stream);
      }
    });
  });
}

template <typename T, typename Real>
void FindWinners(Plane<const T> map, BinTable<Real> bins, int64_t* winners, bool stream) {
  if (bins.mode == AlignMode::kMax)
    return FindWinnersAs<AlignMode::kMax>(map, bins, winners, stream);
  FindWinnersAs<AlignMode::kOnnxMax>(map, bins, winners, stream);
}

// The pixels of two samples, whose weights then fill half of the registers.
template <typename T>
struct SamplePair {
  const T* pixels[8];
  RealFor<T> weights[8];
};

// Reads the pixels from end to end, which the processor's prefetcher follows.
template <AlignMode kMode, typename T, typename Real, typename Result>
[[gnu::noinline]] void OfferPair(const SamplePair<T>& given, const Real* before, int64_t channels,
                                 Result* after, bool stream) {
  const SamplePair<T> pair = given;  // A copy, which no store can change.
  const auto offer = [&](auto block, int64_t at) TF_ROI_INLINE_LAMBDA {
    constexpr int kLanes = decltype(block)::kLanes;
    const auto term = [&](int i) TF_ROI_INLINE_LAMBDA {
      return pair.weights[i] * Load<kLanes>(pair.pixels[i] + at);
    };
    // A maximum instruction keeps a NaN only if that is in `best`, so the others are noted.
    auto best = Load<kLanes>(before + at);
    decltype(Unordered(best, best)) has_nan{};
    const auto take = [&](auto a, auto b) TF_ROI_INLINE_LAMBDA {
      best = Max(best, Max(a, b)), has_nan |= Unordered(a, b);
    };
    if constexpr (kMode == AlignMode::kMax) {
      Vector<Real, kLanes> samples[2] = {};
      TF_ROI_UNROLL
      for (int i = 0; i < 8; ++i) samples[i / 4] += term(i);
      take(samples[0], samples[1]);
    } else {
      TF_ROI_UNROLL
      for (int i = 0; i < 8; i += 2) take(term(i), term(i + 1));
    }
    Store<kLanes>(WithNan(best, has_nan), after + at, stream);
  };
  ForEachCoarseBlock<kFullLanes<T>, 1>(channels, offer);
}

// BinMaximum's values, without its winners.
template <AlignMode kMode, typename T, typename Real>
void StoreMaximaAs(Plane<const T> map, BinTable<Real> bins, const MaximumScratch<T>& scratch,
                   T* crop, bool stream) {
  ForEachBin(bins, bins.width, map.channels, [&](const auto rows, const auto columns, int64_t bin) {
    SamplePair<T> pair;
    const auto set = [&](int sample, int corner, const T* pixel, Real weight) TF_ROI_INLINE_LAMBDA {
      pair.pixels[4 * sample + corner] = weight != 0 ? pixel : scratch.zero_pixel;
      pair.weights[4 * sample + corner] = weight;
    };
    const bool has_samples = rows.count > 0 && columns.count > 0;
    const bool skips =
        rows.skips_before || rows.skips_after || columns.skips_before || columns.skips_after;
    const Real* best = has_samples && !skips ? scratch.lowest : scratch.zeros;
    int count = 0;
    for (int iy = 0; iy < rows.count; ++iy) {
      for (int ix = 0; ix < columns.count; ++ix) {
        if (count == 2) {
          OfferPair<kMode>(pair, best, map.channels, scratch.partial, false);
          best = scratch.partial, count = 0;
        }
        const Sample<Real> y = rows[iy], x = columns[ix];
        const T* first = map.At(y.low.index, x.low.index);
        const int64_t right = map.channels, down = map.width * map.channels;
        set(count, 0, first, y.low.weight * x.low.weight);
        set(count, 1, first + right, y.low.weight * x.high.weight);
        set(count, 2, first + down, y.high.weight * x.low.weight);
        set(count, 3, first + down + right, y.high.weight * x.high.weight);
        ++count;
      }
    }
    for (int corner = 0; count < 2 && corner < 4; ++corner) {
      if (count == 0) set(0, corner, nullptr, 0);
      set(1, corner, pair.pixels[corner], pair.weights[corner]);
    }
    OfferPair<kMode>(pair, best, map.channels, crop + bin, stream);
  });
}

template <typename T, typename Real>
void StoreMaxima(Plane<const T> map, BinTable<Real> bins, const MaximumScratch<T>& scratch, T* crop,
                 bool stream) {
  if (bins.mode == AlignMode::kMax) {
    return StoreMaximaAs<AlignMode::kMax>(map, bins, scratch, crop, stream);
  }
  StoreMaximaAs<AlignMode::kOnnxMax>(map, bins, scratch, crop, stream);
}

template <typename T, typename Real>
void GatherWinners(Plane<const T> map, BinTable<Real> bins, const int64_t* winners, T* crop) {
  ForEachBin(
      bins, bins.width, map.channels, [&](const auto& rows, const auto& columns, int64_t bin) {
        for (int64_t channel = 0; channel < map.channels; ++channel) {
          Vector<Real, 1> sum{};
          ForEachWinnerPixel(
              winners[bin + channel], rows, columns, bins.mode,
              [&](int y, int x, Real weight) { sum += weight * Load<1>(map.At(y, x) + channel); });
          Store<1>(sum, crop + bin + channel);
        }
      });
}

// The corners of one sample that have a weight and lie in a tile.
template <typename Real>
struct SampleCorners {
  struct Corner {
    Real* sums;
    Real weight;
    int term;
  };

  int row;       // This and a term name a corner as a winner does.
  int any_bits;  // Those of a term that need not agree.
  int count;
  Corner corners[4];
};

// Adds the gradient of the channels that the sample won.
template <typename T, typename Real>
TF_ROI_INLINE void ScatterSample(const SampleCorners<Real>& sample, const T* crop,
                                 const int64_t* winners, int64_t channels) {
  ForEachWinnerBlock<T>(channels, [&](auto block, int64_t at) TF_ROI_INLINE_LAMBDA {
    constexpr int kLanes = block.kLanes, kCount = block.kCount;
    IndexVector<T, kLanes> terms[kCount];
    Vector<Real, kLanes> of_row[kCount];
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) {
      IndexVector<T, kLanes> rows;
      LoadHalves<T, kLanes>(winners + at + i * kLanes, &terms[i], &rows);
      terms[i] |= sample.any_bits;
      of_row[i] = ShareOf(sample.row, rows, Load<kLanes>(crop + at + i * kLanes));
    }
    for (int number = 0; number < sample.count; ++number) {
      const auto corner = sample.corners[number];
      Real* to = Opaque(corner.sums + at);
      TF_ROI_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const auto won = ShareOf(corner.term, terms[i], of_row[i]);
        Store<kLanes>(Load<kLanes>(to + i * kLanes) + corner.weight * won, to + i * kLanes);
      }
    }
  });
}

// Every sample of each bin is visited.
template <typename T, typename Real>
void ScatterWinners(Plane<const T> crop, BinTable<Real> bins, const int64_t* winners,
                    Rectangle tile, Plane<Real> sums) {
  const int any_bits = bins.mode == AlignMode::kOnnxMax ? 0 : 3;
  ForEachBin(
      bins, crop.width, crop.channels, [&](const auto rows, const auto columns, int64_t bin) {
        for (int iy = 0; iy < rows.count; ++iy) {
          const Sample<Real> sample_y = rows[iy];
          if (!tile.rows.Overlaps({sample_y.low.index, sample_y.high.index + 1})) continue;
          for (int ix = 0; ix < columns.count; ++ix) {
            SampleCorners<Real> sample{rows.dropped + iy, any_bits, 0, {}};
            const auto add = [&](int corner, int y, int x, Real weight) TF_ROI_INLINE_LAMBDA {
              if (weight == 0 || !tile.rows.Contains(y) || !tile.columns.Contains(x)) return;
              sample.corners[sample.count++] = {
                  sums.At(y - tile.rows.begin, x - tile.columns.begin), weight,
                  ((columns.dropped + ix) * 4 + corner) | any_bits};
            };
            ForEachCorner(sample_y, columns[ix], add);
            if (sample.count == 0) continue;
            ScatterSample(sample, crop.data + bin, winners + bin, sums.channels);
          }
        }
      });
}

template <typename T, typename Real = RealFor<T>>
Real Dot(const T* a, const T* b, int64_t size) {
  constexpr int kLanes = kFullLanes<T>;
  Vector<Real, kLanes> even{}, odd{};
  int64_t i = 0;
  for (; i + 2 * kLanes <= size; i += 2 * kLanes) {
    even += Load<kLanes>(a + i) * Load<kLanes>(b + i);
    odd += Load<kLanes>(a + i + kLanes) * Load<kLanes>(b + i + kLanes);
  }
  Real sum = SumLanes<Real, kLanes>(even + odd);
  ForEachBlock<kLanes, 1>(
      size,
      [&](auto block, int64_t at) TF_ROI_INLINE_LAMBDA {
        sum +=
            SumLanes<Real, block.kLanes>(Load<block.kLanes>(a + at) * Load<block.kLanes>(b + at));
      },
      i);
  return sum;
}

template <typename T, typename Real>
BoxSlopes<Real> WinnerSlopes(Plane<const T> map, const MovingBin<Real>& rows,
                             const MovingBin<Real>& columns, const T* gradient,
                             const int64_t* winners, AlignMode mode) {
  BoxSlopes<Real> slopes{};
  for (int64_t channel = 0; channel < map.channels; ++channel) {
    slopes.AddWinner(rows, columns, winners[channel], mode, [&](int y, int x) {
      return (Load<1>(map.At(y, x) + channel) * Load<1>(gradient + channel))[0];
    });
  }
  return slopes;
}

}  // namespace

template <typename T>
template <Isa>
SampleLoops<T> SampleLoops<T>::For() {
  return {StoreMaxima<T, Real>,    FindWinners<T, Real>,  GatherWinners<T, Real>,
          ScatterWinners<T, Real>, WinnerSlopes<T, Real>, Dot<T>};
}

TF_ROI_INSTANTIATE_LOOPS(SampleLoops);

}  // namespace tf_roi::cpu
