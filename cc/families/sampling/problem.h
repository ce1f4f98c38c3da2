// Weighted sums of samples, for every device. Each query of each head has some points on each
// level. A grid is the case of one head, one level, one point and no weights.
#ifndef TF_ROI_CC_FAMILIES_SAMPLING_PROBLEM_H_
#define TF_ROI_CC_FAMILIES_SAMPLING_PROBLEM_H_

#include <vector>

#include "cc/core/layout.h"
#include "cc/families/sampling/geometry.h"

namespace tf_roi {

struct SampleLevel {
  Extent<int> map;
  int points_end;  // A query's points come level by level.
};

// Forward, it writes the sums. Backward, it writes the values. For the points, it writes the last
// two tensors. Whatever it writes is not empty.
struct SampleProblem {
  SampleRule rule;
  Dtype dtype;
  bool channels_first;  // Only with one head.
  const SampleLevel* levels;
  int num_levels;

  int64_t images, queries, heads, channels;
  int pixels;       // Of all levels.
  int point_count;  // Of one query and head.

  void* values;         // [images, pixels, heads, channels]
  void* sums;           // [images, queries, heads, channels]
  const void* points;   // [images, queries, heads, point_count, axes]
  const void* weights;  // [images, queries, heads, point_count], or null.
  void* points_gradient;
  void* weights_gradient;

  // A plane is one head of one image.
  TF_ROI_INLINE int64_t planes() const { return images * heads; }
  TF_ROI_INLINE int64_t rows() const { return planes() * queries; }
  TF_ROI_INLINE int64_t taps_of_plane() const {
    return queries * point_count * rule.stencil.taps();
  }
  // From a pixel or a query to the next one of its plane.
  TF_ROI_INLINE int64_t stride() const { return heads * channels; }

  // The row of a plane's query, in the sums, the points and the weights.
  TF_ROI_INLINE int64_t RowOf(int64_t plane, int64_t query) const {
    return (plane / heads * queries + query) * heads + plane % heads;
  }
  TF_ROI_INLINE int64_t PlaneOf(int64_t row) const {
    return row / (queries * heads) * heads + row % heads;
  }

  template <typename T>
  TF_ROI_INLINE T* ValuesOf(int64_t plane) const {
    return static_cast<T*>(values) + (plane / heads * pixels * heads + plane % heads) * channels;
  }
  template <typename T>
  TF_ROI_INLINE T* SumsOf(int64_t row) const {
    return static_cast<T*>(sums) + row * channels;
  }

  bool NeedsTransposing() const { return channels_first && channels > 1; }
  std::vector<Operand> Operands(Pass pass) {
    return {{&values, images, pixels, DtypeBytes(dtype), pass == Pass::kBackward},
            {&sums, images, queries, DtypeBytes(dtype), pass == Pass::kForward}};
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_SAMPLING_PROBLEM_H_
