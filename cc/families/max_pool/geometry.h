// What max pooling and unpooling work on, and the geometry of the windows.
#ifndef TF_ROI_CC_FAMILIES_MAX_POOL_GEOMETRY_H_
#define TF_ROI_CC_FAMILIES_MAX_POOL_GEOMETRY_H_

#include "cc/core/dtype.h"
#include "cc/core/pass.h"
#include "cc/core/window_maximum.h"

namespace tf_roi {

// Maps, and smaller grids of values with the index of the pixel that each belongs to. A sequence is
// one row. The slices of a volume lie below each other, so its rows run through all of them.
struct IndexedMaps {
  Dtype dtype = Dtype::kFloat32;
  int axes = 2;
  int depth = 1;
  int pooled_depth = 1;
  int64_t images = 0;
  int64_t channels = 0;
  int rows = 0;
  int width = 0;
  int pooled_rows = 0;
  int pooled_width = 0;
  bool channels_first = false;
  void* maps = nullptr;
  void* values = nullptr;
  IndexBuffer indices;

  TF_ROI_INLINE int pixels() const { return rows * width; }
  TF_ROI_INLINE int pooled_pixels() const { return pooled_rows * pooled_width; }
  TF_ROI_INLINE int64_t map_count() const { return images * channels * pixels(); }
  TF_ROI_INLINE int64_t value_count() const { return images * channels * pooled_pixels(); }

  // The pixel that a value's index names, or -1 if it names none.
  TF_ROI_INLINE int PixelOf(int64_t value) const {
    const int64_t index = indices[value];
    return index >= 0 && index < pixels() ? static_cast<int>(index) : -1;
  }

  // The same memory, in which each channel that comes first is an image of one channel.
  IndexedMaps AsChannelsLast() const {
    if (!channels_first) return *this;
    IndexedMaps planes = *this;
    planes.images = images * channels;
    planes.channels = 1;
    planes.channels_first = false;
    return planes;
  }
};

// The windows along one axis. None is empty.
struct PoolAxis {
  int length;
  int windows;
  int size;
  int stride;
  int padding;  // Before the first pixel.

  TF_ROI_INLINE Range Window(int index) const {
    const int start = index * stride - padding;
    return Range{start, start + size}.Intersect({0, length});
  }

  // The windows that hold a pixel.
  TF_ROI_INLINE Range Covering(int pixel) const {
    const int padded = pixel + padding;
    return {padded < size ? 0 : (padded - size) / stride + 1, Min(padded / stride + 1, windows)};
  }
};

struct PoolProblem {
  IndexedMaps tensors;
  PoolAxis z;
  PoolAxis y;
  PoolAxis x;

  // Rows count through all slices.
  TF_ROI_INLINE Window WindowAt(int row, int column) const {
    return {{y.Window(row % y.windows), x.Window(column)}, z.Window(row / y.windows), y.length};
  }
  TF_ROI_INLINE Window Covering(int row, int column) const {
    return {
        {y.Covering(row % y.length), x.Covering(column)}, z.Covering(row / y.length), y.windows};
  }
};

// Forward, it writes the maps. Backward, it writes the values.
struct UnpoolProblem {
  IndexedMaps tensors;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_MAX_POOL_GEOMETRY_H_
