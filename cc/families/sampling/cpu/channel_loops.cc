#include "cc/families/sampling/cpu/channel_loops.h"

#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/simd/square.h"

namespace tf_roi::cpu {
namespace {

// With AVX2, 16 vectors do not all fit the registers. That is still faster than two passes.
template <typename T>
constexpr int kBlockVectors = kThisIsa == Isa::kAvx2 && std::is_same_v<T, float> ? 16 : 8;

// A point has one tap, or a multiple of these.
constexpr int kGroup = 4;

// How the loops go through the taps of a query: in groups of `kTapCount`.
template <int kTapCount, bool kIsOneGroup>
struct Walk {
  static constexpr int kTaps = kTapCount;

  // Calls `visit(place)` with the first tap of each group.
  template <typename Real, typename Visit>
  static TF_ROI_INLINE void ForEachGroup(const TapLines<Real>& taps, int64_t query, Visit&& visit) {
    if constexpr (kIsOneGroup) return visit(query);
    int64_t first = query * taps.points_of_query;
    int line = 0;
    do {
      for (int point = 0; point < taps.points_of_query; ++point) visit(first + point);
      first += kTaps * taps.pitch;
    } while (kTaps > 1 && (line += kTaps) < taps.taps_of_point);
  }
};

// The channels that one pass keeps in registers.
template <typename T, typename Block>
struct Channels {
  static constexpr int kLanes = Block::kLanes, kCount = Block::kCount;
  // GCC keeps vectors of one lane in integer registers.
  using Part = std::conditional_t<kLanes == 1, RealFor<T>, Vector<RealFor<T>, kLanes>>;

  template <typename Stored>
  static TF_ROI_INLINE Part Read(const Stored* pixel, int part) {
    return BitCast<Part>(Load<kLanes>(pixel + part * kLanes));
  }
  template <typename Stored>
  static TF_ROI_INLINE void Write(Part values, Stored* pixel, int part, bool stream = false) {
    Store<kLanes>(BitCast<Vector<RealFor<T>, kLanes>>(values), pixel + part * kLanes, stream);
  }
  // Prefetching pays only for whole cache lines.
  static TF_ROI_INLINE void PrefetchRow(ChannelRows<const T> rows, int64_t row) {
    constexpr int kBytes = kLanes * kCount * sizeof(T);
    TF_ROI_UNROLL
    for (int at = 0; at + kCacheLine <= kBytes; at += kCacheLine) {
      Prefetch(rows.data, row * rows.stride * int64_t{sizeof(T)} + at);
    }
  }
  // The pixel of the same tap of a later point.
  static TF_ROI_INLINE void PrefetchPixel(ChannelRows<const T> values,
                                          const TapLines<RealFor<T>>& taps, int64_t place) {
    constexpr int kPointsAhead = 8;
    PrefetchRow(values, taps.pixels[place + kPointsAhead]);
  }
  // Sums the lanes of each. Four are cheaper together than one by one.
  template <int kParts>
  static TF_ROI_INLINE void SumEach(const Part (&parts)[kParts], RealFor<T> (&totals)[kParts]) {
    using Real = RealFor<T>;
    if constexpr (kParts == 4 && kLanes >= 4 && sizeof(Real) == 4) {
      constexpr auto kAll = std::make_integer_sequence<int, kLanes>();
      const auto mix = [&](Part a, Part b) TF_ROI_INLINE_LAMBDA {
        return InterleaveGroups<4, 0>(a, b, kAll) + InterleaveGroups<4, 1>(a, b, kAll);
      };
      const Part mixed = mix(mix(parts[0], parts[2]), mix(parts[1], parts[3]));
      const Vector<Real, 4> folded = FoldLanes<4, Real, kLanes>(mixed);
      TF_ROI_UNROLL
      for (int i = 0; i < kParts; ++i) totals[i] = folded[i];
    } else {
      TF_ROI_UNROLL
      for (int i = 0; i < kParts; ++i) {
        totals[i] = SumLanes<Real, kLanes>(BitCast<Vector<Real, kLanes>>(parts[i]));
      }
    }
  }
};

// Calls `visit(channels, walk, first channel)`. Each call runs through all the queries, so that few
// channels need no choice of block for each.
template <typename T, typename Real, typename Visit>
TF_ROI_INLINE void ForEachPass(int64_t channels, const TapLines<Real>& taps, Visit&& visit) {
  const auto pass = [&](auto block, int64_t at) TF_ROI_INLINE_LAMBDA {
    using Block = decltype(block);
    const Channels<T, Block> own{};
    if (taps.taps_of_point == 1) return visit(own, Walk<1, false>(), at);
    // With few channels, the loops around a grid's one point would cost as much as its taps.
    if constexpr (Block::kLanes <= 4 && std::is_same_v<T, float>) {
      if (taps.taps_of_point == kGroup && taps.points_of_query == 1) {
        return visit(own, Walk<kGroup, true>(), at);
      }
    }
    visit(own, Walk<kGroup, false>(), at);
  };
  // Up to three channels are left, which go together as plain numbers.
  const int64_t in_vectors = channels / 4 * 4;
  ForEachChannelBlock<T, kBlockVectors<T>>(
      in_vectors, [&](auto block, int64_t at) TF_ROI_INLINE_LAMBDA {
        if constexpr (decltype(block)::kLanes >= Min(4, kFullLanes<T>)) pass(block, at);
      });
  ForEachBlock<1, 3>(channels, pass, in_vectors);
}

template <typename Channels, typename Walk, typename T, typename Real = RealFor<T>>
[[gnu::noinline]] void SumBlock(const TapLines<Real> taps, ChannelRows<const T> values,
                                ChannelRows<T> results, bool stream) {
  for (int query = 0; query < taps.queries; ++query) {
    typename Channels::Part sums[Channels::kCount] = {};
    Walk::ForEachGroup(taps, query, [&](int64_t place) TF_ROI_INLINE_LAMBDA {
      const T* pixels[Walk::kTaps];
      Real weights[Walk::kTaps];
      TF_ROI_UNROLL
      for (int k = 0; k < Walk::kTaps; ++k) {
        pixels[k] = Opaque(values[taps.pixels[place + k * taps.pitch]]);
        weights[k] = taps.factors[place + k * taps.pitch];
        Channels::PrefetchPixel(values, taps, place + k * taps.pitch);
      }
      TF_ROI_UNROLL
      for (int i = 0; i < Channels::kCount; ++i) {
        // Summed apart, so that the next group need not wait for this one.
        auto own = weights[0] * Channels::Read(pixels[0], i);
        TF_ROI_UNROLL
        for (int k = 1; k < Walk::kTaps; ++k) own += weights[k] * Channels::Read(pixels[k], i);
        sums[i] += own;
      }
    });
    TF_ROI_UNROLL
    for (int i = 0; i < Channels::kCount; ++i) Channels::Write(sums[i], results[query], i, stream);
  }
}

// Calls `visit(the query's gradient, pixels, the first one's place)` for each group of taps.
template <typename Channels, typename Walk, typename T, typename Real, typename Visit>
TF_ROI_INLINE void ForEachGroup(const TapLines<Real>& taps, ChannelRows<const T> upstream,
                                Visit&& visit) {
  for (int query = 0; query < taps.queries; ++query) {
    typename Channels::Part gradient[Channels::kCount];
    TF_ROI_UNROLL
    for (int i = 0; i < Channels::kCount; ++i) gradient[i] = Channels::Read(upstream[query], i);
    // A pass skips the other channels of each row, which the processor's own prefetcher misses.
    constexpr int kQueriesAhead = 12;
    Channels::PrefetchRow(upstream, query + kQueriesAhead);
    Walk::ForEachGroup(taps, query, [&](int64_t place) TF_ROI_INLINE_LAMBDA {
      // All are read first. Some processors hold a load back until the stores before it have their
      // addresses.
      int64_t pixels[Walk::kTaps];
      TF_ROI_UNROLL
      for (int k = 0; k < Walk::kTaps; ++k) pixels[k] = taps.pixels[place + k * taps.pitch];
      visit(gradient, pixels, place);
    });
  }
}

template <typename Channels, typename Walk, typename T, typename Real = RealFor<T>>
[[gnu::noinline]] void ScatterBlock(const TapLines<Real> taps, ChannelRows<const T> upstream,
                                    Range band, ChannelRows<Real> totals) {
  const auto scatter = [&](auto& gradient, auto& pixels, int64_t place) TF_ROI_INLINE_LAMBDA {
    TF_ROI_UNROLL
    for (int k = 0; k < Walk::kTaps; ++k) {
      const uint64_t in_band = pixels[k] - band.begin;
      if (in_band >= static_cast<uint64_t>(band.size())) continue;
      Real* own = Opaque(totals[in_band]);
      const Real weight = taps.factors[place + k * taps.pitch];
      TF_ROI_UNROLL
      for (int i = 0; i < Channels::kCount; ++i) {
        Channels::Write(Channels::Read(own, i) + weight * gradient[i], own, i);
      }
    }
  };
  ForEachGroup<Channels, Walk>(taps, upstream, scatter);
}

template <typename Channels, typename Walk, typename T, typename Real = RealFor<T>>
[[gnu::noinline]] void MultiplyBlock(const TapLines<Real> taps, ChannelRows<const T> values,
                                     ChannelRows<const T> upstream, bool adds) {
  const auto multiply = [&](auto& gradient, auto& pixels, int64_t place) TF_ROI_INLINE_LAMBDA {
    typename Channels::Part products[Walk::kTaps];
    TF_ROI_UNROLL
    for (int k = 0; k < Walk::kTaps; ++k) {
      const T* own = Opaque(values[pixels[k]]);
      Channels::PrefetchPixel(values, taps, place + k * taps.pitch);
      products[k] = gradient[0] * Channels::Read(own, 0);
      TF_ROI_UNROLL
      for (int i = 1; i < Channels::kCount; ++i) {
        products[k] += gradient[i] * Channels::Read(own, i);
      }
    }
    Real totals[Walk::kTaps];
    Channels::SumEach(products, totals);
    TF_ROI_UNROLL
    for (int k = 0; k < Walk::kTaps; ++k) {
      Real& factor = taps.factors[place + k * taps.pitch];
      factor = adds ? factor + totals[k] : totals[k];
    }
  };
  ForEachGroup<Channels, Walk>(taps, upstream, multiply);
}

template <typename T>
TF_ROI_INLINE ChannelRows<T> From(ChannelRows<T> rows, int64_t channel) {
  return {rows.data + channel, rows.stride, rows.channels - channel};
}

template <typename T, typename Real>
void Sum(const TapLines<Real>& taps, ChannelRows<const T> values, ChannelRows<T> sums,
         bool stream) {
  ForEachPass<T>(sums.channels, taps,
                 [&](auto channels, auto walk, int64_t at) TF_ROI_INLINE_LAMBDA {
                   SumBlock<decltype(channels), decltype(walk)>(taps, From(values, at),
                                                                From(sums, at), stream);
                 });
}

template <typename T, typename Real>
void Scatter(const TapLines<Real>& taps, ChannelRows<const T> upstream, Range band, Real* totals) {
  const ChannelRows<Real> rows{totals, upstream.channels, upstream.channels};
  ForEachPass<T>(upstream.channels, taps,
                 [&](auto channels, auto walk, int64_t at) TF_ROI_INLINE_LAMBDA {
                   ScatterBlock<decltype(channels), decltype(walk)>(taps, From(upstream, at), band,
                                                                    From(rows, at));
                 });
}

template <typename T, typename Real>
void Multiply(const TapLines<Real>& taps, ChannelRows<const T> values,
              ChannelRows<const T> upstream) {
  if (upstream.channels == 0) {
    __builtin_memset(taps.factors, 0, taps.taps_of_point * taps.pitch * sizeof(Real));
  }
  ForEachPass<T>(upstream.channels, taps,
                 [&](auto channels, auto walk, int64_t at) TF_ROI_INLINE_LAMBDA {
                   MultiplyBlock<decltype(channels), decltype(walk)>(
                       taps, From(values, at), From(upstream, at), /*adds=*/at > 0);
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

template <typename T>
bool AreFinite(const T* values, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (!__builtin_isfinite(Load<1>(values + i)[0])) return false;
  }
  return true;
}

}  // namespace

template <typename T>
template <Isa>
ChannelLoops<T> ChannelLoops<T>::For() {
  return {Sum<T, Real>, Scatter<T, Real>, Multiply<T, Real>, Drain<T, Real>, AreFinite<T>};
}

TF_ROI_INSTANTIATE_LOOPS(ChannelLoops);

}  // namespace tf_roi::cpu
