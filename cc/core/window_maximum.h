// The maximum over a rectangle of pixels, which is a bin of RoIPool and a window of max pooling.
// Its winner is the index y * width + x, which the kernels hold in 32 bits.
#ifndef TF_ROI_CC_CORE_WINDOW_MAXIMUM_H_
#define TF_ROI_CC_CORE_WINDOW_MAXIMUM_H_

#include <math.h>

#include "cc/core/maximum.h"

namespace tf_roi {

constexpr int64_t kMaxIndexedPixels = INT32_MAX;

// For `kCount` channels, or vectors of channels. `Index` is an integer, or a vector of them as wide
// as `Value`. `read(index, values)` loads a pixel's channels.
template <typename Value, typename Index, int kCount>
struct WindowMaximum {
  Value best[kCount];
  Index winner[kCount];

  // An empty window gives 0 and no winner.
  template <typename Read>
  TF_ROI_INLINE void Find(const Rectangle& window, int width, Read&& read) {
    const int first = window.empty() ? kNoWinner : window.rows.begin * width + window.columns.begin;
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) {
      best[i] = Value{} - (window.empty() ? 0.0f : INFINITY);
      winner[i] = Index{} + first;
    }
    for (int y = window.rows.begin; y < window.rows.end; ++y) {
      for (int x = window.columns.begin; x < window.columns.end; ++x) {
        Value values[kCount];
        read(y * width + x, values);
        TF_ROI_UNROLL
        for (int i = 0; i < kCount; ++i) {
          const auto wins = Beats(values[i], best[i]);
          best[i] = wins ? values[i] : best[i];
          winner[i] = wins ? Index{} + (y * width + x) : winner[i];
        }
      }
    }
  }

  // Reads the values that `winner` names. Winners reach the raw ops as tensors, so they are only
  // ever compared with the window's pixels: one that lies outside counts as none.
  template <typename Read>
  TF_ROI_INLINE void Select(const Rectangle& window, int width, Read&& read) {
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) best[i] = Value{};
    for (int y = window.rows.begin; y < window.rows.end; ++y) {
      for (int x = window.columns.begin; x < window.columns.end; ++x) {
        Value values[kCount];
        read(y * width + x, values);
        TF_ROI_UNROLL
        for (int i = 0; i < kCount; ++i) best[i] = winner[i] == y * width + x ? values[i] : best[i];
      }
    }
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_WINDOW_MAXIMUM_H_
