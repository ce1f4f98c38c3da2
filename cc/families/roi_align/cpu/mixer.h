// Weighted sums of pixels with many channels. The rules of simd.h apply.
//
// A few pixels at a time are read from end to end. The processor's prefetcher follows that, and
// loses track when many pixels are read a block of registers at a time.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MIXER_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MIXER_H_

#include "cc/cpu/simd/simd.h"

namespace tf_roi::cpu {
namespace {

constexpr int kMixedAtOnce = 5;

template <typename From>
struct Weighted {
  const From* pixel;
  RealFor<From> weight;
};

template <int kTerms, bool kAdds, typename From, typename Real, typename To>
[[gnu::noinline]] void MixExactly(const Weighted<From>* given, const Real* start, int64_t channels,
                                  To* result, bool stream) {
  Weighted<From> terms[kTerms + 1];  // A copy, which no store can change.
  TF_ROI_UNROLL
  for (int k = 0; k < kTerms; ++k) terms[k] = given[k];
  const auto mix = [&](auto block, int64_t first, bool streams) TF_ROI_INLINE_LAMBDA {
    constexpr int kLanes = decltype(block)::kLanes;
    TF_ROI_UNROLL
    for (int i = 0; i < decltype(block)::kCount; ++i) {
      const int64_t at = first + i * kLanes;
      Vector<Real, kLanes> sum = kAdds ? Load<kLanes>(start + at) : Vector<Real, kLanes>{};
      TF_ROI_UNROLL
      for (int k = 0; k < kTerms; ++k) sum += terms[k].weight * Load<kLanes>(terms[k].pixel + at);
      Store<kLanes>(sum, result + at, streams);
    }
  };
  using Pair = Block<kFullLanes<Real>, 2>;
  int64_t at = 0;
  for (; stream && at + 2 * Pair::kLanes <= channels; at += 2 * Pair::kLanes) mix(Pair{}, at, true);
  for (; at + 2 * Pair::kLanes <= channels; at += 2 * Pair::kLanes) mix(Pair{}, at, false);
  ForEachCoarseBlock<Pair::kLanes, 1>(
      channels, [&](auto block, int64_t first) TF_ROI_INLINE_LAMBDA { mix(block, first, stream); },
      at);
}

// Takes one sum's terms in turn. It has the bits of adding them one by one.
template <typename From>
class Mixer {
 public:
  using Real = RealFor<From>;

  // `partial` has room for a pixel. With `adds`, it holds the first term.
  TF_ROI_INLINE Mixer(int64_t channels, Real* partial, bool adds = false)
      : channels_(channels), partial_(partial), adds_(adds) {}

  TF_ROI_INLINE bool is_full() const { return count_ == kMixedAtOnce; }

  // After this, the pixels that were given so far may change.
  TF_ROI_INLINE void Flush() {
    Finish(partial_, false);
    count_ = 0, adds_ = true;
  }

  TF_ROI_INLINE void Add(const From* pixel, Real weight) {
    if (is_full()) Flush();
    terms_[count_++] = {pixel, weight};
  }

  template <typename To>
  TF_ROI_INLINE void Finish(To* result, bool stream) const {
    static constexpr auto kWays =
        Ways<To>(std::make_integer_sequence<int, 2 * (kMixedAtOnce + 1)>());
    kWays.of[2 * count_ + adds_](terms_, partial_, channels_, result, stream);
  }

 private:
  template <typename To, int... kWay>
  static constexpr auto Ways(std::integer_sequence<int, kWay...>) {
    struct Table {
      void (*of[sizeof...(kWay)])(const Weighted<From>*, const Real*, int64_t, To*, bool);
    };
    return Table{{MixExactly<kWay / 2, kWay % 2 == 1, From, Real, To>...}};
  }

  const int64_t channels_;
  Real* const partial_;
  bool adds_;
  int count_ = 0;
  Weighted<From> terms_[kMixedAtOnce];
};

}  // namespace
}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MIXER_H_
