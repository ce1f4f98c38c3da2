// A thread's share of RoIPool or max pooling: `kWidth` channels of one window.
#ifndef TF_ROI_CC_CUDA_WINDOWS_WINDOWS_H_
#define TF_ROI_CC_CUDA_WINDOWS_WINDOWS_H_

#include "cc/core/window_maximum.h"
#include "cc/cuda/runtime/packs.h"

namespace tf_roi::cuda {

// Indices move 16 bytes at a time, if a thread has that many.
template <typename Index, int kWidth>
struct IndexPack {
  static constexpr int kVectors = sizeof(Index) * kWidth / kPackBytes;

  static TF_ROI_DEVICE void Load(const void* from, int (&indices)[kWidth]) {
    Index stored[kWidth];
    if constexpr (kVectors > 0) {
      uint4 bits[kVectors];
      TF_ROI_UNROLL
      for (int i = 0; i < kVectors; ++i) bits[i] = __ldg(static_cast<const uint4*>(from) + i);
      memcpy(stored, bits, sizeof(stored));
    } else {
      TF_ROI_UNROLL
      for (int i = 0; i < kWidth; ++i) stored[i] = static_cast<const Index*>(from)[i];
    }
    TF_ROI_UNROLL
    for (int i = 0; i < kWidth; ++i) indices[i] = static_cast<int>(stored[i]);
  }

  static TF_ROI_DEVICE void Store(const int (&indices)[kWidth], void* to) {
    Index stored[kWidth];
    TF_ROI_UNROLL
    for (int i = 0; i < kWidth; ++i) stored[i] = indices[i];
    if constexpr (kVectors > 0) {
      uint4 bits[kVectors];
      memcpy(bits, stored, sizeof(stored));
      TF_ROI_UNROLL
      for (int i = 0; i < kVectors; ++i) static_cast<uint4*>(to)[i] = bits[i];
    } else {
      TF_ROI_UNROLL
      for (int i = 0; i < kWidth; ++i) static_cast<Index*>(to)[i] = stored[i];
    }
  }
};

template <int kWidth>
TF_ROI_DEVICE void LoadIndices(IndexBuffer from, int (&indices)[kWidth]) {
  from.is_int64 ? IndexPack<int64_t, kWidth>::Load(from.data, indices)
                : IndexPack<int32_t, kWidth>::Load(from.data, indices);
}

template <int kWidth>
TF_ROI_DEVICE void StoreIndices(const int (&indices)[kWidth], IndexBuffer to) {
  to.is_int64 ? IndexPack<int64_t, kWidth>::Store(indices, to.data)
              : IndexPack<int32_t, kWidth>::Store(indices, to.data);
}

// `map` starts at the thread's first channel. Winners are written if `finds`, and else are read
// unless they are null.
template <int kWidth, typename T>
TF_ROI_DEVICE void ReduceWindow(const T* map, int width, int64_t channels, const Window& window,
                                T* values, IndexBuffer winners, bool finds) {
  WindowMaximum<RealFor<T>, int, kWidth> maximum;
  const auto read = [&](int pixel, RealFor<T>(&to)[kWidth]) {
    Pack<T, kWidth>::Load(map + pixel * channels).Unpack(to);
  };
  if (finds) {
    maximum.Find(window, width, read);
    StoreIndices(maximum.winner, winners);
  } else if (winners.data) {
    LoadIndices(winners, maximum.winner);
    maximum.Select(window, width, read);
  } else {
    maximum.Find(window, width, read);  // Apart, so that the compiler drops the winners.
  }
  Pack<T, kWidth>::Store(maximum.best, values);
}

// One window's gradient and winners.
template <typename T, int kWidth>
struct WindowGradient {
  RealFor<T> values[kWidth];
  int winners[kWidth];

  TF_ROI_DEVICE WindowGradient(const T* gradient, IndexBuffer indices) {
    Pack<T, kWidth>::Load(gradient).Unpack(values);
    LoadIndices(indices, winners);
  }

  TF_ROI_DEVICE void AddShareOf(int pixel, RealFor<T> (&sums)[kWidth]) const {
    TF_ROI_UNROLL
    for (int i = 0; i < kWidth; ++i) sums[i] += ShareOf(pixel, winners[i], values[i]);
  }
};

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_WINDOWS_WINDOWS_H_
