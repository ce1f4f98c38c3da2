#include "cc/families/roi_align/cpu/sensitive_loops.h"

#include "cc/cpu/simd/simd.h"

namespace tf_roi::cpu {
namespace {

template <typename T>
TF_ROI_INLINE RealFor<T> Read(const T* value) {
  return Load<1>(value)[0];
}

// Calls `visit(row, column, its row taps, its column taps)`.
template <typename Real, typename Visit>
TF_ROI_INLINE void ForEachBin(const BinTaps<Real>& taps, Visit&& visit) {
  for (int i = 0; i < taps.rows.lines; ++i) {
    for (int j = 0; j < taps.columns.lines; ++j) {
      visit(taps.bins.rows.begin + i, taps.bins.columns.begin + j, taps.rows[i], taps.columns[j]);
    }
  }
}

template <typename T, typename Feature, typename Real>
void StoreCrop(Strided<const Feature> map, BinTaps<Real> taps, Strided<T> crop, Real* sums) {
  ForEachBin(taps, [&](int row, int column, Taps<Real> ys, Taps<Real> xs) {
    for (int64_t c = 0; c < map.channels; ++c) sums[c] = 0;
    for (const Tap<Real> y : ys) {
      for (const Tap<Real> x : xs) {
        const Feature* pixel = map.At(y.index, x.index) + map.steps.ToBin(row, column);
        const Real weight = y.weight * x.weight;
        for (int64_t c = 0; c < map.channels; ++c)
          sums[c] += weight * Read(pixel + c * map.steps.channel);
      }
    }
    for (int64_t c = 0; c < map.channels; ++c) {
      Store<1>(Vector<Real, 1>{sums[c]}, crop.At(row, column) + c * crop.steps.channel);
    }
  });
}

template <typename T, typename Real>
void AddCrop(Strided<const T> crop, BinTaps<Real> taps, Rectangle tile, Plane<Real> sums,
             Real* bin) {
  ForEachBin(taps, [&](int row, int column, Taps<Real> ys, Taps<Real> xs) {
    for (int64_t c = 0; c < crop.channels; ++c)
      bin[c] = Read(crop.At(row, column) + c * crop.steps.channel);
    const int64_t first = (row * crop.steps.width + column) * crop.channels;
    for (const Tap<Real> y : ys) {
      for (const Tap<Real> x : xs) {
        if (!tile.rows.Contains(y.index) || !tile.columns.Contains(x.index)) continue;
        Real* to = sums.At(y.index - tile.rows.begin, x.index - tile.columns.begin) + first;
        AddScaled(bin, y.weight * x.weight, crop.channels, to);
      }
    }
  });
}

template <typename T, typename Real>
void Drain(Plane<Real> sums, Rectangle bins, Rectangle tile, Strided<T> map) {
  Real* sum = sums.data;
  for (int y = tile.rows.begin; y < tile.rows.end; ++y) {
    for (int x = tile.columns.begin; x < tile.columns.end; ++x) {
      for (int bin = 0; bin < bins.rows.end * bins.columns.end; ++bin) {
        T* to = map.At(y, x) + map.steps.ToBin(bin / bins.columns.end, bin % bins.columns.end);
        for (int64_t c = 0; c < map.channels; ++c, *sum++ = 0) {
          Store<1>(Load<1>(sum), to + c * map.steps.channel);
        }
      }
    }
  }
}

template <typename T>
RealFor<T> Dot(const T* a, int64_t a_step, const T* b, int64_t b_step, int64_t size) {
  RealFor<T> sum = 0;
  for (int64_t i = 0; i < size; ++i) sum += Read(a + i * a_step) * Read(b + i * b_step);
  return sum;
}

}  // namespace

template <typename T, typename Feature>
template <Isa>
SensitiveLoops<T, Feature> SensitiveLoops<T, Feature>::For() {
  return {StoreCrop<T, Feature, Real>, AddCrop<T, Real>, Drain<T, Real>, Dot<T>};
}

TF_ROI_INSTANTIATE_LOOPS(SensitiveLoops);
template SensitiveLoops<float, uint8_t> SensitiveLoops<float, uint8_t>::For<kThisIsa>();

}  // namespace tf_roi::cpu
