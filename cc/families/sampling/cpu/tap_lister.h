// A thread's memory for the points of a few queries, and for their taps.
#ifndef TF_ROI_CC_FAMILIES_SAMPLING_CPU_TAP_LISTER_H_
#define TF_ROI_CC_FAMILIES_SAMPLING_CPU_TAP_LISTER_H_

#include <algorithm>
#include <vector>

#include "cc/families/sampling/cpu/tap_loops.h"
#include "cc/families/sampling/problem.h"

namespace tf_roi::cpu {

template <typename Real>
class TapLister {
 public:
  explicit TapLister(const SampleProblem& problem) : problem_(problem) {
    const SampleLevel* level = problem.levels;
    for (int64_t at = 0; at < most_queries_ * problem.point_count; ++at) {
      const int point = static_cast<int>(at % problem.point_count);
      if (point == 0) level = problem.levels;
      while (point >= level->points_end) ++level;
      maps_[at] = level->map.width, maps_[pitch_ + at] = level->map.height;
      maps_[2 * pitch_ + at] = level->map.depth, maps_[3 * pitch_ + at] = level->map.first_pixel;
    }
  }

  // Calls `visit(taps, the row of their first query)`, a few queries at a time.
  template <typename Visit>
  void ForEachRun(int64_t plane, int stand_in, int64_t begin, int64_t end, Visit&& visit) {
    for (int64_t query = begin; query < end; query += most_queries_) {
      row_ = problem_.RowOf(plane, query);
      taps_.queries = static_cast<int>(Min(most_queries_, end - query));
      run_.count = int64_t{taps_.queries} * problem_.point_count;
      Collect(problem_.points, axes_, points_.data());
      if (problem_.weights) Collect(problem_.weights, 1, weights_.data());
      loops_.list(run_, stand_in, &taps_);
      visit(taps_, row_);
    }
  }

  // For the run that is being visited, once its taps hold their products.
  void WriteGradients(bool adds) {
    loops_.differentiate(run_, taps_, points_.data(), weights_.data());
    Distribute(points_.data(), axes_, problem_.points_gradient, adds);
    if (problem_.weights) Distribute(weights_.data(), 1, problem_.weights_gradient, adds);
  }

 private:
  // Few enough that their taps stay in the nearest cache.
  static constexpr int kPointsOfRun = 256;
  static constexpr int kWidestVector = 16;

  // Calls `visit(offset in a tensor, offset in the run, length)` for each part of the run.
  template <typename Visit>
  void ForEachPart(int numbers_of_point, Visit&& visit) const {
    const int64_t length = int64_t{problem_.point_count} * numbers_of_point;
    if (problem_.heads == 1) return visit(row_ * length, 0, taps_.queries * length);
    for (int query = 0; query < taps_.queries; ++query) {
      visit((row_ + query * problem_.heads) * length, query * length, length);
    }
  }

  void Collect(const void* tensor, int numbers_of_point, Real* to) const {
    ForEachPart(numbers_of_point, [=](int64_t there, int64_t here, int64_t length) {
      std::copy_n(static_cast<const Real*>(tensor) + there, length, to + here);
    });
  }

  void Distribute(const Real* from, int numbers_of_point, void* tensor, bool adds) const {
    ForEachPart(numbers_of_point, [=](int64_t there, int64_t here, int64_t length) {
      Real* to = static_cast<Real*>(tensor) + there;
      if (adds) {
        for (int64_t i = 0; i < length; ++i) to[i] += from[here + i];
      } else {
        std::copy_n(from + here, length, to);
      }
    });
  }

  const SampleProblem& problem_;
  const TapLoops<Real> loops_ = ActiveLoops<TapLoops<Real>>();
  const int axes_ = problem_.rule.stencil.axes, taps_of_point_ = problem_.rule.stencil.taps();
  const int64_t most_queries_ =
      Min<int64_t>(Max(kPointsOfRun / Max(problem_.point_count, 1), 1), problem_.queries);
  // With one vector more, so that the lines fall into different sets of the cache, and a loop may
  // look ahead.
  const int64_t pitch_ =
      (CeilDiv<int64_t>(most_queries_ * problem_.point_count, kWidestVector) + 1) * kWidestVector;
  std::vector<Real> points_ = std::vector<Real>(axes_ * pitch_);
  std::vector<Real> weights_ = std::vector<Real>(pitch_);
  std::vector<Real> factors_ = std::vector<Real>(taps_of_point_ * pitch_);
  std::vector<PixelFor<Real>> pixels_ = std::vector<PixelFor<Real>>(taps_of_point_ * pitch_);
  std::vector<PixelFor<Real>> maps_ = std::vector<PixelFor<Real>>(4 * pitch_);
  PointRun<Real> run_{problem_.rule,
                      0,
                      pitch_,
                      points_.data(),
                      problem_.weights ? weights_.data() : nullptr,
                      {&maps_[0], &maps_[pitch_], &maps_[2 * pitch_], &maps_[3 * pitch_]}};
  TapLines<Real> taps_{0,      problem_.point_count, taps_of_point_,
                       pitch_, pixels_.data(),       factors_.data()};
  int64_t row_ = 0;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_SAMPLING_CPU_TAP_LISTER_H_
