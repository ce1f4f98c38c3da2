// The vector loops of box_iou and of its gradient. Lanes run along the result's last axis.
#ifndef TF_ROI_CC_FAMILIES_OVERLAP_CPU_OVERLAP_LOOPS_H_
#define TF_ROI_CC_FAMILIES_OVERLAP_CPU_OVERLAP_LOOPS_H_

#include "cc/cpu/runtime/isa.h"
#include "cc/families/overlap/formulas.h"

namespace tf_roi::cpu {

constexpr double kCostOfPair = 4;  // Of upright boxes, in cycles.

// Some rows of the result, and few enough columns that their boxes stay in the nearest cache.
template <typename Real>
struct Panel {
  static constexpr int kMaxColumns = 4096 / sizeof(Real);

  const Real* inputs[2];
  bool advances[2];        // From column to column. Otherwise one box serves the whole row.
  int64_t row_strides[2];  // 0 if every row has the same boxes.
  int64_t rows;
  int columns;
  int64_t stride;  // Of the result, or of its gradient.
};

template <typename Real>
struct OverlapLoops {
  void (*measure)(const OverlapSettings& settings, const Panel<Real>& panel, Real* result);

  // For a panel that pairs each row's box with each column's. Adds the gradient in the edges of the
  // rows' boxes, or of the columns', to `sums`.
  void (*add_slopes)(const OverlapSettings& settings, const Panel<Real>& panel, bool of_rows,
                     const Real* upstream, Real (*sums)[4]);

  template <Isa>
  static OverlapLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_OVERLAP_CPU_OVERLAP_LOOPS_H_
