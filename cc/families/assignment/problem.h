// A batch of assignment problems, for every device.
#ifndef TF_ROI_CC_FAMILIES_ASSIGNMENT_PROBLEM_H_
#define TF_ROI_CC_FAMILIES_ASSIGNMENT_PROBLEM_H_

#include "cc/core/dtype.h"

namespace tf_roi {

// Of one problem. Its time can grow as these times its shorter side.
constexpr int64_t kMaxAssignmentCosts = 8192 * 8192;

// One problem's real rows and columns. The fewer of the two are its seekers, and the others are its
// targets. So padding does not change which of several optima is found.
struct Sides {
  int seekers;
  int targets;
  bool columns_seek;
};

struct AssignmentProblem {
  bool is_float64;
  bool maximize;
  double max_cost;  // Without one, the worst infinity.

  const void* costs;
  int64_t problems;
  int64_t rows;
  int64_t columns;
  IndexArray row_counts;  // Optional, as is the next.
  IndexArray column_counts;
  IndexBuffer column_of_row;
  IndexBuffer row_of_column;

  // A count that is out of range leaves no seekers.
  TF_ROI_INLINE Sides SidesOf(int64_t problem) const {
    const int64_t height = row_counts.data ? row_counts[problem] : rows;
    const int64_t width = column_counts.data ? column_counts[problem] : columns;
    if (height <= 0 || height > rows || width <= 0 || width > columns) return {};
    return {static_cast<int>(Min(height, width)), static_cast<int>(Max(height, width)),
            width < height};
  }

  template <typename Real>
  TF_ROI_INLINE const Real* CostsOf(int64_t problem) const {
    return static_cast<const Real*>(costs) + problem * rows * columns;
  }

  TF_ROI_INLINE void WritePair(int64_t problem, Sides sides, int seeker, int target) const {
    const int row = sides.columns_seek ? target : seeker;
    const int column = sides.columns_seek ? seeker : target;
    column_of_row.Set(problem * rows + row, column);
    row_of_column.Set(problem * columns + column, row);
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_ASSIGNMENT_PROBLEM_H_
