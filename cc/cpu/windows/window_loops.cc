#include "cc/cpu/windows/window_loops.h"

#include "cc/cpu/simd/index_vectors.h"
#include "cc/cpu/simd/simd.h"

namespace tf_roi::cpu {
namespace {

// Enough independent vectors to hide the latency of a comparison, within the register file.
constexpr int kVectors = 4;

enum class Goal { kValues, kValuesAndWinners, kGivenWinners };

template <Goal kGoal, typename Block, typename T>
TF_ROI_INLINE void ReduceWindow(const T* map, const Window& window, const Pooled<T>& result,
                                int64_t offset, bool stream) {
  constexpr int kLanes = Block::kLanes, kCount = Block::kCount;
  WindowMaximum<Vector<RealFor<T>, kLanes>, IndexVector<T, kLanes>, kCount> maximum;
  const auto read = [&](int pixel, auto& values) TF_ROI_INLINE_LAMBDA {
    const T* from = Opaque(map + pixel * result.values.channels);
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] = Load<kLanes>(from + i * kLanes);
  };
  if constexpr (kGoal == Goal::kGivenWinners) {
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) {
      maximum.winner[i] = LoadIndices<T, kLanes>(result.winners, offset + i * kLanes);
    }
    maximum.Select(window, result.map_width, read);
  } else {
    maximum.Find(window, result.map_width, read);
  }
  TF_ROI_UNROLL
  for (int i = 0; i < kCount; ++i) {
    Store<kLanes>(maximum.best[i], result.values.data + offset + i * kLanes, stream);
  }
  if constexpr (kGoal == Goal::kValuesAndWinners) {
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) {
      StoreIndices<T, kLanes>(maximum.winner[i], result.winners, offset + i * kLanes, stream);
    }
  }
}

template <Goal kGoal, typename T, bool kFirstSlice = false>
void Reduce(const T* map, Windows windows, Pooled<T> result, bool stream) {
  // Only second derivatives have given winners.
  constexpr int kCount = kGoal == Goal::kGivenWinners ? 1 : kVectors;
  constexpr bool kTuned = kCount > 1 && std::is_same_v<T, float>;
  if constexpr (kCount > 1 && sizeof(T) <= 4 && !kFirstSlice) {
    if (windows.in_first_slice()) return Reduce<kGoal, T, true>(map, windows, result, stream);
  }
  const int64_t channels = result.values.channels;
  for (int64_t y = 0; y < windows.height; ++y) {
    for (int64_t x = 0; x < windows.width; ++x) {
      const Window window = windows.At<kFirstSlice>(y, x);
      ForEachChannelBlock<T, kCount, kTuned>(channels, [&](auto block,
                                                           int64_t channel) TF_ROI_INLINE_LAMBDA {
        ReduceWindow<kGoal, decltype(block)>(map + channel, window, result,
                                             (y * windows.width + x) * channels + channel, stream);
      });
    }
  }
}

template <typename T>
void Maximum(const T* map, Windows windows, Pooled<T> result, bool stream) {
  if (result.winners.data) return Reduce<Goal::kValuesAndWinners>(map, windows, result, stream);
  Reduce<Goal::kValues>(map, windows, result, stream);
}

template <bool kAdd, typename Block, typename T, typename Result>
TF_ROI_INLINE void CollectPixel(const Pooled<const T>& gradient, const Window& windows, int pixel,
                                int64_t channel, Result* result, bool stream) {
  constexpr int kLanes = Block::kLanes, kCount = Block::kCount;
  Vector<RealFor<T>, kLanes> sums[kCount];
  TF_ROI_UNROLL
  for (int i = 0; i < kCount; ++i) {
    sums[i] = kAdd ? Load<kLanes>(result + i * kLanes) : Vector<RealFor<T>, kLanes>{};
  }
  windows.ForEachPixel(
      static_cast<int>(gradient.values.width), [&](int window) TF_ROI_INLINE_LAMBDA {
        const int64_t offset = window * gradient.values.channels + channel;
        TF_ROI_UNROLL
        for (int i = 0; i < kCount; ++i) {
          sums[i] += ShareOf(pixel, LoadIndices<T, kLanes>(gradient.winners, offset + i * kLanes),
                             Load<kLanes>(gradient.values.data + offset + i * kLanes));
        }
      });
  TF_ROI_UNROLL
  for (int i = 0; i < kCount; ++i) Store<kLanes>(sums[i], result + i * kLanes, stream);
}

template <bool kAdd, typename T, typename Result, bool kFirstSlice = false>
void Collect(Pooled<const T> gradient, Windows covering, int first, Plane<Result> result,
             bool stream) {
  if constexpr (std::is_same_v<T, float> && !kFirstSlice) {
    if (covering.in_first_slice()) {
      return Collect<kAdd, T, Result, true>(gradient, covering, first, result, stream);
    }
  }
  for (int y = 0; y < covering.height; ++y) {
    for (int x = 0; x < covering.width; ++x) {
      const Window windows = covering.At<kFirstSlice>(y, x);
      ForEachChannelBlock<T, kVectors>(result.channels, [&](auto block,
                                                            int64_t channel) TF_ROI_INLINE_LAMBDA {
        CollectPixel<kAdd, decltype(block)>(gradient, windows, first + y * gradient.map_width + x,
                                            channel, result.At(y, x) + channel, stream);
      });
    }
  }
}

}  // namespace

template <typename T>
template <Isa>
WindowLoops<T> WindowLoops<T>::For() {
  return {Maximum<T>, Reduce<Goal::kGivenWinners, T>, Collect<false, T, T>, Collect<true, T, Real>};
}

TF_ROI_INSTANTIATE_LOOPS(WindowLoops);

}  // namespace tf_roi::cpu
