// The problem as a kernel's parameter, and the taps of one of its points.
#ifndef TF_ROI_CC_FAMILIES_SAMPLING_CUDA_POINTS_H_
#define TF_ROI_CC_FAMILIES_SAMPLING_CUDA_POINTS_H_

#include <algorithm>

#include "cc/cuda/runtime/upload.h"
#include "cc/families/sampling/problem.h"

namespace tf_roi::cuda {

// Points are numbered through all rows. A kernel must take this as a __grid_constant__.
struct DevicePoints : SampleProblem {
  static constexpr int kInlineLevels = 8;
  SampleLevel inline_levels[kInlineLevels];  // Used if `levels` is null.

  Status Open(const SampleProblem& problem, const Context& context) {
    static_cast<SampleProblem&>(*this) = problem;
    if (num_levels > kInlineLevels) return Upload(context, problem.levels, num_levels, &levels);
    std::copy_n(problem.levels, num_levels, inline_levels);
    levels = nullptr;
    return {};
  }

  TF_ROI_INLINE int64_t count() const { return rows() * point_count; }

  TF_ROI_DEVICE SampleLevel Level(int number) const {
    return levels ? levels[number] : inline_levels[number];
  }

  // `in_row` is a point's place among those of its query.
  TF_ROI_DEVICE Extent<int> MapOf(int in_row) const {
    int level = 0;
    while (in_row >= Level(level).points_end) ++level;
    return Level(level).map;
  }

  template <typename Real>
  TF_ROI_DEVICE Real WeightOf(int64_t point) const {
    return weights ? __ldg(static_cast<const Real*>(weights) + point) : 1;
  }

  template <typename Real, typename Visit>
  TF_ROI_DEVICE void ForEachTapOf(int64_t point, const Extent<int>& map, Visit&& visit) const {
    const Real* own = static_cast<const Real*>(points) + point * rule.stencil.axes;
    const Position<Real> position{__ldg(own), __ldg(own + 1),
                                  rule.stencil.axes == 3 ? __ldg(own + 2) : 0};
    if (rule.stencil.is_bilinear()) {
      ForEachTap<Real>(Bilinear{}, rule, position, map, visit);
    } else {
      ForEachTap<Real>(rule.stencil, rule, position, map, visit);
    }
  }
};

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_SAMPLING_CUDA_POINTS_H_
