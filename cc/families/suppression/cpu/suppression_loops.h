// Suppression's vector loops: scanning scores, and searching the kept boxes.
#ifndef TF_ROI_CC_FAMILIES_SUPPRESSION_CPU_SUPPRESSION_LOOPS_H_
#define TF_ROI_CC_FAMILIES_SUPPRESSION_CPU_SUPPRESSION_LOOPS_H_

#include "cc/cpu/runtime/box_columns.h"
#include "cc/cpu/runtime/figure_iou.h"
#include "cc/cpu/runtime/isa.h"

namespace tf_roi::cpu {

// Kept boxes that lie near each other.
template <typename Real>
struct Leaf {
  static constexpr int kCapacity = 16;

  BoxColumns<Real, kCapacity> boxes;
  DepthColumns<Real, kCapacity> depths;
  int numbers[kCapacity];  // In the order in which they were kept.
  int size;
};

// What bounds the boxes of each of several leaves.
template <typename Real>
struct Hulls {
  static constexpr int kCount = 16;

  BoxColumns<Real, kCount> around;  // Its areas are the largest of each leaf.
  DepthColumns<Real, kCount> depths;
  Real least_area[kCount];
  Real typical[6][kCount];  // The edges of a box in the middle of the leaf's.
};

template <typename Real>
struct Leaves {
  const Leaf<Real>* leaves;
  const Hulls<Real>* hulls;  // Null while there is one leaf.
  int count;
  FigureIou<Real> figure_iou;  // Between the one candidate and the kept figures.
  Depth<Real> depth;  // Of that candidate. Like all depths, it is read only with `figure_iou`.
};

// A box is suppressed by an overlap above the threshold.
template <typename Real>
struct Rivalry {
  Divisor divisor;
  Real threshold;
};

constexpr int kNoSuppressor = INT32_MAX;

constexpr int kScanBatch = 4096;  // The most rows of one scan.

// The scores in (low, high]. A low of NaN is no bound.
template <typename Real>
struct ScoreRange {
  Real low;
  Real high;
};

template <typename Real>
struct SuppressionLoops {
  // Writes the indices of the scores in `range`, from `rows` on, and returns their number. With
  // several `classes`, a row's first best score is the only one that can count.
  int (*scan)(const Real* scores, Range rows, int classes, ScoreRange<Real> range, uint32_t* found);

  // The number of a kept box that suppresses `box`, or kNoSuppressor. The second gives the lowest.
  int (*any_suppressor)(const Leaves<Real>& kept, const Box<Real>& box, Rivalry<Real> rivalry);
  int (*first_suppressor)(const Leaves<Real>& kept, const Box<Real>& box, Rivalry<Real> rivalry);

  // The leaf that suits a new box best. Only speed depends on the answer.
  int (*nearest)(const Leaves<Real>& kept, const Box<Real>& box);

  template <Isa>
  static SuppressionLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_SUPPRESSION_CPU_SUPPRESSION_LOOPS_H_
