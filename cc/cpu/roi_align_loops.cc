#include "cc/cpu/roi_align_loops.h"

#include "cc/core/roi_align_max.h"
#include "cc/cpu/simd.h"

namespace tf_roi::cpu {
namespace {

// Enough independent sums to hide the latency of a multiply-add, within the register file.
constexpr int kSumVectors = kThisIsa == Isa::kAvx512 ? 16 : 8;
constexpr int kMaximumVectors = kThisIsa == Isa::kAvx512 ? 4 : 2;

template <typename Real>
struct Taps {
  const Tap<Real>* first;
  const Tap<Real>* last;
  TF_ROI_INLINE const Tap<Real>* begin() const { return first; }
  TF_ROI_INLINE const Tap<Real>* end() const { return last; }
  TF_ROI_INLINE bool empty() const { return first == last; }
};

template <typename Real>
TF_ROI_INLINE Taps<Real> Line(const TapMatrix<Real>& matrix, int line) {
  return {matrix.taps + matrix.starts[line], matrix.taps + matrix.starts[line + 1]};
}

// One block of channels of one pixel of the result.
template <typename Block, bool kAdd, typename T, typename Result, typename Real>
TF_ROI_INLINE void WeightedSum(Plane<const T> source, Taps<Real> rows, Taps<Real> columns,
                               Result* result, bool stream, Lookahead& next) {
  constexpr int kLanes = Block::kLanes, kCount = Block::kCount;
  Vector<Real, kLanes> sums[kCount];
  result = Opaque(result);
  TF_ROI_UNROLL
  for (int i = 0; i < kCount; ++i) {
    sums[i] = kAdd ? Load<kLanes>(result + i * kLanes) : Vector<Real, kLanes>{};
  }
  for (const Tap<Real>& row : rows) {
    const T* line = source.At(row.index, 0);
    for (const Tap<Real>& column : columns) {
      const T* pixel = Opaque(line + column.index * source.channels);
      const Real weight = row.weight * column.weight;
      if (kAdd) next.Step();
      TF_ROI_UNROLL
      for (int i = 0; i < kCount; ++i) sums[i] += weight * Load<kLanes>(pixel + i * kLanes);
    }
  }
  TF_ROI_UNROLL
  for (int i = 0; i < kCount; ++i) Store<kLanes>(sums[i], result + i * kLanes, stream);
}

template <bool kAdd, typename T, typename Result, typename Real>
void Resample(Plane<const T> source, TapMatrix<Real> rows, TapMatrix<Real> columns,
              Plane<Result> result, bool stream, Lookahead next) {
  next.Pace(rows.starts[rows.lines] * columns.starts[columns.lines] *
            CeilDiv<int64_t>(source.channels, kFullLanes<T> * kSumVectors));
  for (int y = 0; y < rows.lines; ++y) {
    const Taps<Real> row_taps = Line(rows, y);
    if (kAdd && row_taps.empty()) continue;
    for (int x = 0; x < columns.lines; ++x) {
      const Taps<Real> column_taps = Line(columns, x);
      if (kAdd && column_taps.empty()) continue;
      ForEachBlock<kFullLanes<T>, kSumVectors>(
          source.channels, [&](auto block, int64_t channel) TF_ROI_INLINE_LAMBDA {
            WeightedSum<decltype(block), kAdd>(
                Plane<const T>{source.data + channel, source.width, source.channels}, row_taps,
                column_taps, result.At(y, x) + channel, !kAdd && stream, next);
          });
    }
  }
}

// No lookahead: neighbouring boxes have left much of the map in cache, and it gained nothing here.
template <typename T, typename Real>
void ResampleStore(Plane<const T> source, TapMatrix<Real> rows, TapMatrix<Real> columns,
                   Plane<T> result, bool stream) {
  Resample<false>(source, rows, columns, result, stream, {});
}

template <typename T, typename Real>
void ResampleAdd(Plane<const T> source, TapMatrix<Real> rows, TapMatrix<Real> columns,
                 Plane<Real> sums, Lookahead next) {
  Resample<true>(source, rows, columns, sums, false, next);
}

// Calls `visit(rows, columns, offset)` with each bin's samples and its offset in the crop.
template <typename Real, typename Visit>
TF_ROI_INLINE void ForEachBin(const BinTable<Real>& bins, int64_t channels, Visit&& visit) {
  for (int64_t y = 0; y < bins.height; ++y) {
    for (int64_t x = 0; x < bins.width; ++x) {
      visit(bins.rows[y], bins.columns[x], (y * bins.width + x) * channels);
    }
  }
}

template <typename T, typename Real>
void Maximum(Plane<const T> map, BinTable<Real> bins, T* crop, int64_t* winners) {
  ForEachBin(bins, map.channels, [&](const auto& rows, const auto& columns, int64_t bin) {
    ForEachBlock<kFullLanes<T>, kMaximumVectors>(map.channels, [&](auto block, int64_t channel) {
      constexpr int kLanes = block.kLanes, kCount = block.kCount;
      BinMaximum<Vector<Real, kLanes>, IndexVector<T, kLanes>, kCount> maximum;
      maximum.Find(rows, columns, bins.mode, [&](int y, int x, auto& values) TF_ROI_INLINE_LAMBDA {
        TF_ROI_UNROLL
        for (int i = 0; i < kCount; ++i) {
          values[i] = Load<kLanes>(map.At(y, x) + channel + i * kLanes);
        }
      });
      TF_ROI_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const int64_t offset = bin + channel + i * kLanes;
        if (crop) Store<kLanes>(maximum.best[i], crop + offset);
        if (!winners) continue;
        const auto row = maximum.row[i], term = maximum.term[i];
        for (int lane = 0; lane < kLanes; ++lane) {
          winners[offset + lane] = PackWinner(row[lane], term[lane]);
        }
      }
    });
  });
}

template <typename T, typename Real>
void GatherWinners(Plane<const T> map, BinTable<Real> bins, const int64_t* winners, T* crop) {
  ForEachBin(bins, map.channels, [&](const auto& rows, const auto& columns, int64_t bin) {
    for (int64_t channel = 0; channel < map.channels; ++channel) {
      Vector<Real, 1> sum{};
      ForEachWinnerPixel(
          winners[bin + channel], rows, columns, bins.mode,
          [&](int y, int x, Real weight) { sum += weight * Load<1>(map.At(y, x) + channel); });
      Store<1>(sum, crop + bin + channel);
    }
  });
}

template <typename T, typename Real>
void ScatterWinners(const T* crop, BinTable<Real> bins, const int64_t* winners, Rectangle tile,
                    Plane<Real> sums) {
  ForEachBin(bins, sums.channels, [&](const auto& rows, const auto& columns, int64_t bin) {
    if (!tile.Overlaps({rows.Pixels(), columns.Pixels()})) return;
    for (int64_t channel = 0; channel < sums.channels; ++channel) {
      const Real gradient = Load<1>(crop + bin + channel)[0];
      ForEachWinnerPixel(
          winners[bin + channel], rows, columns, bins.mode, [&](int y, int x, Real weight) {
            if (!tile.rows.Contains(y) || !tile.columns.Contains(x)) return;
            sums.At(y - tile.rows.begin, x - tile.columns.begin)[channel] += weight * gradient;
          });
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
BoxSlopes<Real> BinSlopes(Plane<const T> map, const MovingBin<Real>& rows,
                          const MovingBin<Real>& columns, const T* gradient, const int64_t* winners,
                          AlignMode mode) {
  BoxSlopes<Real> slopes{};
  if (!winners) {
    slopes.AddMean(rows, columns,
                   [&](int y, int x) { return Dot(map.At(y, x), gradient, map.channels); });
  }
  for (int64_t channel = 0; winners && channel < map.channels; ++channel) {
    slopes.AddWinner(rows, columns, winners[channel], mode, [&](int y, int x) {
      return (Load<1>(map.At(y, x) + channel) * Load<1>(gradient + channel))[0];
    });
  }
  return slopes;
}

}  // namespace

template <typename T>
template <Isa>
RoiAlignLoops<T> RoiAlignLoops<T>::For() {
  return {ResampleStore<T, Real>, ResampleAdd<T, Real>,    Maximum<T, Real>,
          GatherWinners<T, Real>, ScatterWinners<T, Real>, BinSlopes<T, Real>};
}

TF_ROI_INSTANTIATE_LOOPS(RoiAlignLoops);

}  // namespace tf_roi::cpu
