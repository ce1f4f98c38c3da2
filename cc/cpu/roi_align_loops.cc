#include "cc/cpu/roi_align_loops.h"

#include "cc/core/roi_align_max.h"
#include "cc/cpu/simd.h"

namespace tf_roi::cpu {
namespace {

// Enough independent sums to hide the latency of a multiply-add, within the register file.
constexpr int kSumVectors = kThisIsa == Isa::kAvx512 ? 16 : 8;
constexpr int kMaximumVectors = kThisIsa == Isa::kAvx512 ? 4 : 2;

// One block of channels of one row of the result.
template <typename Block, bool kAdd, typename T, typename Result, typename Real>
TF_ROI_INLINE void ResampleRow(Plane<const T> source, const Tap<Real>* rows,
                               const Tap<Real>* rows_end, TapMatrix<Real> columns, Result* result,
                               bool stream) {
  constexpr int kLanes = Block::kLanes, kCount = Block::kCount;
  for (int x = 0; x < columns.lines; ++x, result += source.channels) {
    const Tap<Real>* first = columns.taps + columns.starts[x];
    const Tap<Real>* end = columns.taps + columns.starts[x + 1];
    if (kAdd && first == end) continue;
    Vector<Real, kLanes> sums[kCount];
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) {
      sums[i] = kAdd ? Load<kLanes>(result + i * kLanes) : Vector<Real, kLanes>{};
    }
    for (const Tap<Real>* row = rows; row != rows_end; ++row) {
      const T* line = source.At(row->index, 0);
      for (const Tap<Real>* column = first; column != end; ++column) {
        const T* pixel = line + column->index * source.channels;
        const Real weight = row->weight * column->weight;
        TF_ROI_UNROLL
        for (int i = 0; i < kCount; ++i) sums[i] += weight * Load<kLanes>(pixel + i * kLanes);
      }
    }
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) Store<kLanes>(sums[i], result + i * kLanes, stream);
  }
}

template <bool kAdd, typename T, typename Result, typename Real>
void Resample(Plane<const T> source, TapMatrix<Real> rows, TapMatrix<Real> columns,
              Plane<Result> result, bool stream) {
  for (int y = 0; y < rows.lines; ++y) {
    const Tap<Real>* first = rows.taps + rows.starts[y];
    const Tap<Real>* end = rows.taps + rows.starts[y + 1];
    if (kAdd && first == end) continue;
    ForEachBlock<kFullLanes<T>, kSumVectors>(
        source.channels, [&](auto block, int64_t channel) TF_ROI_INLINE_LAMBDA {
          ResampleRow<decltype(block), kAdd>(
              Plane<const T>{source.data + channel, source.width, source.channels}, first, end,
              columns, result.At(y, 0) + channel, !kAdd && stream);
        });
  }
}

template <typename T, typename Real>
void ResampleAdd(Plane<const T> source, TapMatrix<Real> rows, TapMatrix<Real> columns,
                 Plane<Real> sums) {
  Resample<true>(source, rows, columns, sums, false);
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

}  // namespace

template <typename T>
template <Isa>
RoiAlignLoops<T> RoiAlignLoops<T>::For() {
  return {Resample<false, T, T, Real>, ResampleAdd<T, Real>, Maximum<T, Real>,
          GatherWinners<T, Real>, ScatterWinners<T, Real>};
}

TF_ROI_INSTANTIATE_LOOPS(RoiAlignLoops);

}  // namespace tf_roi::cpu
