#include "cc/families/roi_align/cpu/separable_loops.h"

#include "cc/cpu/simd/simd.h"

namespace tf_roi::cpu {
namespace {

constexpr int kRows = SeparableLoops<float>::kRows;

// A group of rows in the scratch memory.
template <typename Real>
struct Rows {
  Real* data;
  int64_t stride;

  TF_ROI_INLINE Real* operator[](int row) const { return data + row * stride; }
};

// The lanes past a pixel's last channel spill into the next pixel, which is then written over them.
template <int kLanes, int kCount, typename Real>
void MixColumnsAs(Rows<Real> from, int first, TapMatrix<Real> columns, int64_t channels,
                  Rows<Real> to) {
  for (int x = 0; x < columns.lines; ++x) {
    for (int64_t channel = 0; channel < channels; channel += kCount * kLanes) {
      Vector<Real, kLanes> sums[kRows * kCount] = {};
      for (const Tap<Real>& tap : columns[x]) {
        const int64_t at = (tap.index - first) * channels + channel;
        TF_ROI_UNROLL
        for (int i = 0; i < kRows * kCount; ++i) {
          sums[i] += tap.weight * Load<kLanes>(from[i / kCount] + at + i % kCount * kLanes);
        }
      }
      TF_ROI_UNROLL
      for (int i = 0; i < kRows * kCount; ++i) {
        Store<kLanes>(sums[i], to[i / kCount] + x * channels + channel + i % kCount * kLanes);
      }
    }
  }
}

template <int kLanes = 1, typename Real>
void MixColumns(Rows<Real> from, int first, TapMatrix<Real> columns, int64_t channels,
                Rows<Real> to) {
  if (channels <= kLanes) return MixColumnsAs<kLanes, 1>(from, first, columns, channels, to);
  if constexpr (kLanes < kFullLanes<Real>) {
    MixColumns<2 * kLanes>(from, first, columns, channels, to);
  } else if (CeilDiv<int64_t>(channels, kLanes) % 3 == 0) {
    MixColumnsAs<kLanes, 3>(from, first, columns, channels, to);
  } else {
    MixColumnsAs<kLanes, 2>(from, first, columns, channels, to);
  }
}

template <typename T, typename Real = RealFor<T>>
void MixRows(const T* source, int64_t stride, Taps<Real> taps, int64_t size, Real* to) {
  ForEachBlock<kFullLanes<T>, 4>(size, [&](auto block, int64_t at) TF_ROI_INLINE_LAMBDA {
    constexpr int kLanes = decltype(block)::kLanes, kCount = decltype(block)::kCount;
    Vector<Real, kLanes> sums[kCount] = {};
    for (const Tap<Real>& tap : taps) {
      const T* from = source + tap.index * stride + at;
      TF_ROI_UNROLL
      for (int i = 0; i < kCount; ++i) sums[i] += tap.weight * Load<kLanes>(from + i * kLanes);
    }
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) Store<kLanes>(sums[i], to + at + i * kLanes);
  });
}

template <typename From, typename To>
void Convert(const From* from, int64_t size, To* to, bool stream = false) {
  ForEachStore(to, size, stream, [=](auto block, int64_t at, bool streams) TF_ROI_INLINE_LAMBDA {
    constexpr int kLanes = decltype(block)::kLanes;
    Store<kLanes>(Load<kLanes>(from + at), to + at, streams);
  });
}

// Calls `fill(line, row)` to put the used columns of each line of `rows` in a row, mixes the
// columns, and calls `finish(line, row)`.
template <typename T, typename Real, typename Fill, typename Finish>
TF_ROI_INLINE void ForEachLine(const Resampling<T>& resampling, Range used, Real* scratch,
                               Fill&& fill, Finish&& finish) {
  const auto& [source, rows, columns] = resampling;
  const Rows<Real> from{scratch, SeparableLoops<T>::RowSize(used.size(), source.channels)};
  const Rows<Real> to{from[kRows], SeparableLoops<T>::RowSize(columns.lines, source.channels)};
  for (int first = 0; first < rows.lines; first += kRows) {
    const int count = Min(kRows, rows.lines - first);
    for (int i = 0; i < count; ++i) fill(first + i, from[i]);
    MixColumns(from, used.begin, columns, source.channels, to);
    for (int i = 0; i < count; ++i) finish(first + i, to[i]);
  }
}

template <typename T, typename Real, typename Result = T>
void StoreCrop(const Resampling<T>& resampling, Range used, Plane<Result> result, Real* scratch,
               bool stream) {
  const Plane<const T> source = resampling.source.From(0, used.begin);
  ForEachLine(
      resampling, used, scratch,
      [&](int y, Real* row) {
        MixRows(source.data, source.width * source.channels, resampling.rows[y],
                used.size() * source.channels, row);
      },
      [&](int y, const Real* row) {
        Convert(row, result.width * result.channels, result.At(y, 0), stream);
      });
}

template <typename T, typename Real>
void AddCrop(const Resampling<T>& resampling, Range used, Range tile_rows, Plane<Real> sums,
             Real* scratch) {
  ForEachLine(
      resampling, used, scratch,
      [&](int y, Real* row) {
        Convert(resampling.source.At(y, used.begin), used.size() * sums.channels, row);
      },
      [&](int y, const Real* row) {
        for (const Tap<Real>& tap : resampling.rows[y]) {
          if (!tile_rows.Contains(tap.index)) continue;
          AddScaled(row, tap.weight, resampling.columns.lines * sums.channels,
                    sums.At(tap.index - tile_rows.begin, 0));
        }
      });
}

}  // namespace

template <typename T>
template <Isa>
SeparableLoops<T> SeparableLoops<T>::For() {
  return {StoreCrop<T, Real>, AddCrop<T, Real>};
}

TF_ROI_INSTANTIATE_LOOPS(SeparableLoops);

template <Isa>
ByteLoops ByteLoops::For() {
  return {StoreCrop<uint8_t, float, float>};
}

template ByteLoops ByteLoops::For<kThisIsa>();

}  // namespace tf_roi::cpu
