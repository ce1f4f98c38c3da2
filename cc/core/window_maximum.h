// The maximum over a window of pixels, which is a bin of RoIPool or one of max pooling.
// Its winner is the pixel's row-major index, which the kernels hold in 32 bits.
#ifndef TF_ROI_CC_CORE_WINDOW_MAXIMUM_H_
#define TF_ROI_CC_CORE_WINDOW_MAXIMUM_H_

#include <math.h>

#include "cc/core/maximum.h"

namespace tf_roi {

constexpr int64_t kMaxIndexedPixels = INT32_MAX;

// The same rectangle in some slices of a volume. An image is one slice.
struct Window : Rectangle {
  Range slices = {0, 1};
  int slice_height = 0;

  TF_ROI_INLINE int First(int width) const {
    return (slices.begin * slice_height + rows.begin) * width + columns.begin;
  }

  // Calls `visit(index)` in row-major order.
  template <typename Visit>
  TF_ROI_INLINE void ForEachPixel(int width, Visit&& visit) const {
    for (int z = slices.begin; z < slices.end; ++z) {
      for (int y = z * slice_height + rows.begin; y < z * slice_height + rows.end; ++y) {
        for (int x = columns.begin; x < columns.end; ++x) visit(y * width + x);
      }
    }
  }
};

// For `kCount` channels, or vectors of channels. `Index` is an integer, or a vector of them as wide
// as `Value`. `read(index, values)` loads a pixel's channels.
template <typename Value, typename Index, int kCount>
struct WindowMaximum {
  Value best[kCount];
  Index winner[kCount];

  // An empty window gives 0 and no winner.
  template <typename Read>
  TF_ROI_INLINE void Find(const Window& window, int width, Read&& read) {
    const int first = window.empty() ? kNoWinner : window.First(width);
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) {
      best[i] = Value{} - (window.empty() ? 0.0f : INFINITY);
      winner[i] = Index{} + first;
    }
    window.ForEachPixel(width, [&](int pixel) TF_ROI_INLINE_LAMBDA {
      Value values[kCount];
      read(pixel, values);
      TF_ROI_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const auto wins = Beats(values[i], best[i]);
        best[i] = wins ? values[i] : best[i];
        winner[i] = wins ? Index{} + pixel : winner[i];
      }
    });
  }

  // Reads the values that `winner` names. Winners reach the raw ops as tensors, so they are only
  // ever compared with the window's pixels: one that lies outside counts as none.
  template <typename Read>
  TF_ROI_INLINE void Select(const Window& window, int width, Read&& read) {
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) best[i] = Value{};
    window.ForEachPixel(width, [&](int pixel) TF_ROI_INLINE_LAMBDA {
      Value values[kCount];
      read(pixel, values);
      TF_ROI_UNROLL
      for (int i = 0; i < kCount; ++i) best[i] = winner[i] == pixel ? values[i] : best[i];
    });
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_WINDOW_MAXIMUM_H_
