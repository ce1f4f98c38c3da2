#include "cc/families/sampling/cpu/channel_loops.h"

#include "cc/cpu/simd/simd.h"

namespace tf_roi::cpu {
namespace {

constexpr int kBlockVectors = 8;

// A point has one tap, or a multiple of these.
constexpr int kGroup = 4;

template <typename Block, typename T>
using BlockVector = Vector<RealFor<T>, Block::kLanes>;

// Calls `visit(block, first channel, taps of a group)`. Each call runs through all the queries, so
// that few channels need no choice of block for each.
template <typename T, typename Visit>
TF_ROI_INLINE void ForEachPass(int64_t channels, int taps_of_point, Visit&& visit) {
  ForEachChannelBlock<T, kBlockVectors>(channels, [&](auto block, int64_t at) TF_ROI_INLINE_LAMBDA {
    taps_of_point == 1 ? visit(block, at, std::integral_constant<int, 1>())
                       : visit(block, at, std::integral_constant<int, kGroup>());
  });
}

// Calls `visit(place)` with the first tap of each of a query's groups.
template <int kTaps, typename Real, typename Visit>
TF_ROI_INLINE void ForEachGroup(const TapLines<Real>& taps, int64_t query, Visit&& visit) {
  int64_t first = query * taps.points_of_query;
  int line = 0;
  do {
    for (int point = 0; point < taps.points_of_query; ++point) visit(first + point);
    first += kTaps * taps.pitch;
  } while (kTaps > 1 && (line += kTaps) < taps.taps_of_point);
}

// Without a branch, which would often be mispredicted near the border.
template <typename T>
TF_ROI_INLINE const T* PixelOrZeros(ChannelRows<const T> values, int64_t pixel, const T* zeros) {
  const uintptr_t inside =
      reinterpret_cast<uintptr_t>(values.data) + pixel * values.stride * sizeof(T);
  const uintptr_t outside = reinterpret_cast<uintptr_t>(zeros);
  return Opaque(reinterpret_cast<const T*>(outside ^ ((inside ^ outside) & ~(pixel >> 63))));
}

template <typename Block, int kTaps, typename T, typename Real = RealFor<T>>
[[gnu::noinline]] void SumBlock(const TapLines<Real> taps, ChannelRows<const T> values,
                                const T* zeros, ChannelRows<T> results, bool stream) {
  constexpr int kLanes = Block::kLanes, kCount = Block::kCount;
  for (int query = 0; query < taps.queries; ++query) {
    BlockVector<Block, T> sums[kCount] = {};
    ForEachGroup<kTaps>(taps, query, [&](int64_t place) TF_ROI_INLINE_LAMBDA {
      const T* pixels[kTaps];
      Real weights[kTaps];
      TF_ROI_UNROLL
      for (int k = 0; k < kTaps; ++k) {
        pixels[k] = PixelOrZeros(values, taps.pixels[place + k * taps.pitch], zeros);
        weights[k] = taps.factors[place + k * taps.pitch];
      }
      TF_ROI_UNROLL
      for (int i = 0; i < kCount; ++i) {
        // Summed apart, so that the next group need not wait for this one.
        BlockVector<Block, T> own = weights[0] * Load<kLanes>(pixels[0] + i * kLanes);
        TF_ROI_UNROLL
        for (int k = 1; k < kTaps; ++k) own += weights[k] * Load<kLanes>(pixels[k] + i * kLanes);
        sums[i] += own;
      }
    });
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) Store<kLanes>(sums[i], results[query] + i * kLanes, stream);
  }
}

template <typename Block, int kTaps, typename T, typename Real = RealFor<T>>
[[gnu::noinline]] void ScatterBlock(const TapLines<Real> taps, ChannelRows<const T> upstream,
                                    Range band, ChannelRows<Real> totals) {
  constexpr int kLanes = Block::kLanes, kCount = Block::kCount;
  for (int query = 0; query < taps.queries; ++query) {
    BlockVector<Block, T> gradient[kCount];
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) gradient[i] = Load<kLanes>(upstream[query] + i * kLanes);
    ForEachGroup<kTaps>(taps, query, [&](int64_t place) TF_ROI_INLINE_LAMBDA {
      TF_ROI_UNROLL
      for (int k = 0; k < kTaps; ++k) {
        const uint64_t pixel = int64_t{taps.pixels[place + k * taps.pitch]} - band.begin;
        if (pixel >= static_cast<uint64_t>(band.size())) continue;
        Real* to = Opaque(totals[pixel]);
        const Real weight = taps.factors[place + k * taps.pitch];
        TF_ROI_UNROLL
        for (int i = 0; i < kCount; ++i) {
          Store<kLanes>(Load<kLanes>(to + i * kLanes) + weight * gradient[i], to + i * kLanes);
        }
      }
    });
  }
}

template <typename Block, int kTaps, typename T, typename Real = RealFor<T>>
[[gnu::noinline]] void MultiplyBlock(const TapLines<Real> taps, ChannelRows<const T> values,
                                     const T* zeros, ChannelRows<const T> upstream) {
  constexpr int kLanes = Block::kLanes, kCount = Block::kCount;
  for (int query = 0; query < taps.queries; ++query) {
    BlockVector<Block, T> gradient[kCount];
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) gradient[i] = Load<kLanes>(upstream[query] + i * kLanes);
    ForEachGroup<kTaps>(taps, query, [&](int64_t place) TF_ROI_INLINE_LAMBDA {
      TF_ROI_UNROLL
      for (int k = 0; k < kTaps; ++k) {
        const T* pixel = PixelOrZeros(values, taps.pixels[place + k * taps.pitch], zeros);
        BlockVector<Block, T> products = gradient[0] * Load<kLanes>(pixel);
        TF_ROI_UNROLL
        for (int i = 1; i < kCount; ++i) products += gradient[i] * Load<kLanes>(pixel + i * kLanes);
        taps.factors[place + k * taps.pitch] += SumLanes<Real, kLanes>(products);
      }
    });
  }
}

template <typename T>
TF_ROI_INLINE ChannelRows<T> From(ChannelRows<T> rows, int64_t channel) {
  return {rows.data + channel, rows.stride, rows.channels - channel};
}

template <typename T, typename Real>
void Sum(const TapLines<Real>& taps, ChannelRows<const T> values, const T* zeros,
         ChannelRows<T> sums, bool stream) {
  ForEachPass<T>(sums.channels, taps.taps_of_point,
                 [&](auto block, int64_t at, auto group) TF_ROI_INLINE_LAMBDA {
                   SumBlock<decltype(block), group>(taps, From(values, at), zeros, From(sums, at),
                                                    stream);
                 });
}

template <typename T, typename Real>
void Scatter(const TapLines<Real>& taps, ChannelRows<const T> upstream, Range band, Real* totals) {
  const ChannelRows<Real> rows{totals, upstream.channels, upstream.channels};
  ForEachPass<T>(upstream.channels, taps.taps_of_point,
                 [&](auto block, int64_t at, auto group) TF_ROI_INLINE_LAMBDA {
                   ScatterBlock<decltype(block), group>(taps, From(upstream, at), band,
                                                        From(rows, at));
                 });
}

template <typename T, typename Real>
void Multiply(const TapLines<Real>& taps, ChannelRows<const T> values, const T* zeros,
              ChannelRows<const T> upstream) {
  __builtin_memset(taps.factors, 0, taps.taps_of_point * taps.pitch * sizeof(Real));
  ForEachPass<T>(upstream.channels, taps.taps_of_point,
                 [&](auto block, int64_t at, auto group) TF_ROI_INLINE_LAMBDA {
                   MultiplyBlock<decltype(block), group>(taps, From(values, at), zeros,
                                                         From(upstream, at));
                 });
}

template <typename T, typename Real>
void Drain(Real* totals, int64_t pixels, ChannelRows<T> values, bool stream) {
  for (int64_t pixel = 0; pixel < pixels; ++pixel, totals += values.channels) {
    ForEachBlock<kFullLanes<T>, 1>(
        values.channels, [&](auto block, int64_t at) TF_ROI_INLINE_LAMBDA {
          constexpr int kLanes = decltype(block)::kLanes;
          Store<kLanes>(Load<kLanes>(totals + at), values[pixel] + at, stream);
          Store<kLanes>(Vector<Real, kLanes>{}, totals + at);
        });
  }
}

}  // namespace

template <typename T>
template <Isa>
ChannelLoops<T> ChannelLoops<T>::For() {
  return {Sum<T, Real>, Scatter<T, Real>, Multiply<T, Real>, Drain<T, Real>};
}

TF_ROI_INSTANTIATE_LOOPS(ChannelLoops);

}  // namespace tf_roi::cpu
