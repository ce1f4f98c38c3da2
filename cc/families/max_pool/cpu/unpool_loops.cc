#include "cc/families/max_pool/cpu/unpool_loops.h"

#include "cc/cpu/simd/index_vectors.h"

namespace tf_roi::cpu {
namespace {

template <typename Index>
typename UnpoolLoops<Index>::Reach FindReach(const Index* indices, int64_t count, int pixels) {
  // Unsigned, -1 changes neither of these, and any other negative index is too high.
  uint32_t low = pixels, high = 0, too_wide = 0;
  const auto scan = [&](auto block, int64_t at, int64_t end) TF_ROI_INLINE_LAMBDA {
    constexpr int kLanes = decltype(block)::kLanes;
    using Lanes = Vector<uint32_t, kLanes>;
    Lanes lows = Lanes{} + low, highs{}, wide{};
    for (; at < end; at += kLanes) {
      Vector<int32_t, kLanes> own;
      if constexpr (sizeof(Index) == 8) {
        own = PickHalves<0, kLanes>(indices + at);
        wide |= BitCast<Lanes>(PickHalves<1, kLanes>(indices + at) ^ (own >> 31));
      } else {
        own = LoadBits<decltype(own)>(indices + at);
      }
      lows = Min(lows, BitCast<Lanes>(own)), highs = Max(highs, BitCast<Lanes>(own) + 1);
    }
    for (int i = 0; i < kLanes; ++i)
      low = Min(low, lows[i]), high = Max(high, highs[i]), too_wide |= wide[i];
  };
  const int64_t whole = count - count % kFullLanes<float>;
  scan(Block<kFullLanes<float>, 1>{}, 0, whole);
  scan(Block<1, 1>{}, whole, count);
  return {low, too_wide ? INT64_MAX : high};
}

}  // namespace

template <typename Index>
template <Isa>
UnpoolLoops<Index> UnpoolLoops<Index>::For() {
  return {FindReach<Index>};
}

template UnpoolLoops<int32_t> UnpoolLoops<int32_t>::For<kThisIsa>();
template UnpoolLoops<int64_t> UnpoolLoops<int64_t>::For<kThisIsa>();

}  // namespace tf_roi::cpu
