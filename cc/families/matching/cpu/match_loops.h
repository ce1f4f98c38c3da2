// Matching's vector loops. They take anchors in blocks, and skip the boxes that miss a block's
// hull.
#ifndef TF_ROI_CC_FAMILIES_MATCHING_CPU_MATCH_LOOPS_H_
#define TF_ROI_CC_FAMILIES_MATCHING_CPU_MATCH_LOOPS_H_

#include "cc/cpu/runtime/box_columns.h"
#include "cc/cpu/runtime/figure_iou.h"
#include "cc/cpu/runtime/isa.h"
#include "cc/families/matching/problem.h"

namespace tf_roi::cpu {

constexpr int kAnchorBlock = 64;

// Some of an image's true boxes, of those that have an area.
template <typename Real>
struct BoxGroup {
  static constexpr int kCount = 16;

  BoxColumns<Real, kCount> boxes;
  DepthColumns<Real, kCount> depths;
  int rows[kCount];
};

// A box's highest IoU in a run of anchors, and a range of them that holds all that reach it.
template <typename Real>
struct BestInRun {
  Real iou;
  int64_t begin;
  int64_t end;
};

// For other figures than upright boxes, these are their hulls.
template <typename Real>
struct AnchorRun {
  BoxFormat format;
  const Real* anchors;
  int64_t count;
  const Depth<Real>* depths = nullptr;  // Null for upright boxes.
};

// An image's boxes, and its results for a run of anchors.
template <typename Real>
struct ImageOfRun {
  const BoxGroup<Real>* groups;
  int group_count;
  MatchThresholds<Real> thresholds;
  BestInRun<Real>* best;  // A place for each box of the groups, or null.
  IndexBuffer indices;
  IndexBuffer states;
  Real* ious;
  FigureIou<Real> figure_iou;  // Between the run's anchors and the image's rows.
};

template <typename Real>
struct MatchLoops {
  // For images that share the anchors. False if one of those is not finite.
  bool (*match)(const AnchorRun<Real>& run, const ImageOfRun<Real>* images, int image_count);

  // Makes objects of the anchors that reach the best of one box of the groups.
  void (*promote)(const AnchorRun<Real>& run, const ImageOfRun<Real>& image, int box);

  template <Isa>
  static MatchLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_MATCHING_CPU_MATCH_LOOPS_H_
