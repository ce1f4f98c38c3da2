// Matching anchors with true boxes, for every device.
#ifndef TF_ROI_CC_FAMILIES_MATCHING_PROBLEM_H_
#define TF_ROI_CC_FAMILIES_MATCHING_PROBLEM_H_

#include "cc/core/figures.h"
#include "cc/core/padded_boxes.h"

namespace tf_roi {

enum MatchState { kIgnored = -1, kBackground = 0, kObject = 1 };

template <typename Real>
struct MatchThresholds {
  Real low;
  Real high;

  // `State` has integers as wide as `iou`, which may be a vector.
  template <typename State, typename Value>
  TF_ROI_INLINE State StateOf(Value iou) const {
    const State background{};
    return iou >= high ? background + int{kObject}
           : iou < low ? background
                       : background + int{kIgnored};
  }
};

struct MatchSettings {
  bool is_float64;
  BoxFormat format;
  double low;
  double high;
  bool keep_best;

  // An image without boxes is all background, even for a threshold of 0.
  template <typename Real>
  TF_ROI_INLINE MatchThresholds<Real> Thresholds(bool has_boxes) const {
    return {has_boxes ? static_cast<Real>(low) : 1, has_boxes ? static_cast<Real>(high) : 1};
  }
};

struct MatchProblem : MatchSettings {
  PaddedBoxes anchors;
  bool shares_anchors;
  PaddedBoxes boxes;
  IndexBuffer indices;
  IndexBuffer states;
  void* ious;

  template <typename Real>
  TF_ROI_INLINE const Real* Anchor(int64_t image, int64_t row) const {
    return anchors.Row<Real>(shares_anchors ? 0 : image, row);
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_MATCHING_PROBLEM_H_
