// Non-maximum suppression's inputs and rules, for every device.
//
// A candidate is one score. Its index counts through the rows of its image, and within a row
// through the classes, so that the lower index wins a tie.
#ifndef TF_ROI_CC_FAMILIES_SUPPRESSION_PROBLEM_H_
#define TF_ROI_CC_FAMILIES_SUPPRESSION_PROBLEM_H_

#include <math.h>

#include "cc/core/candidate.h"
#include "cc/core/exponential.h"
#include "cc/core/figures.h"
#include "cc/core/padded_boxes.h"

namespace tf_roi {

// `threshold` is NaN if there is none.
template <typename Real>
TF_ROI_INLINE bool Passes(Real score, Real threshold) {
  return score == score && (threshold != threshold || KeyOf(score) < KeyOf(threshold));
}

// A little lower, so that rounding cannot rule out a suppressor.
template <typename Real>
TF_ROI_INLINE Real Lenient(Real threshold) {
  return threshold * static_cast<Real>(0.999);
}

// Two figures can only suppress each other if the most that they may share is above what is needed.
template <typename Value>
struct OverlapBound {
  Value shared, needed;
};

// From their hulls and areas, with no division. That leaves few pairs to be measured.
template <typename Real, typename Value>
TF_ROI_INLINE OverlapBound<Value> BoundOverlap(Divisor divisor, Real threshold, const Box<Value>& a,
                                               const Box<Value>& b) {
  const Value shared = Min(Intersection(a, b), Min(a.area, b.area));
  return {shared, Lenient(threshold) * SizeOf(divisor, shared, a.area, b.area)};
}

// Gaussian soft suppression, as in TensorFlow.
template <typename Real>
class Decay {
 public:
  explicit Decay(double sigma) : rate_(static_cast<Real>(-0.5 / sigma)) {}

  // A negative score stays, since it would rise.
  TF_ROI_INLINE Real operator()(Real score, Real iou) const {
    return iou > 0 && score > 0 && IsFinite(score) ? score * Exp(rate_ * iou * iou) : score;
  }

 private:
  // Not a library's expf, which devices round differently.
  static TF_ROI_INLINE float Exp(float x) { return Exponential<int32_t>(x); }
  static TF_ROI_INLINE double Exp(double x) { return exp(x); }

  Real rate_;
};

// What merge_boxes makes of a kept box and those that it suppresses. Plain suppression has kNone.
enum class Merge { kBest, kUnion, kMean, kNone };

struct SuppressionSettings {
  bool is_float64;
  BoxFormat format;
  Divisor divisor;
  Merge merge;
  bool sorts_corners;  // Whether an inverted box covers what its corners span, as in TensorFlow.
  bool best_class_only;
  bool across_classes;
  int max_detections;
  int max_candidates;
  int max_per_class;
  double soft_sigma;

  TF_ROI_INLINE bool merges() const { return merge != Merge::kNone; }
  const char* threshold_name() const { return merges() ? "threshold" : "iou_threshold"; }
};

struct SuppressionProblem : SuppressionSettings {
  PaddedBoxes boxes;  // With a box for each class, a row has that many.
  bool has_box_for_each_class;
  int classes;
  const void* scores;
  IndexArray labels;  // Optional, and only with one class.
  int64_t labels_stride;
  const void* iou_threshold;
  const void* score_threshold;  // Optional.

  void* found_boxes;
  void* found_scores;
  IndexBuffer found_labels;
  IndexBuffer found_rows;
  IndexBuffer found_counts;
  IndexBuffer groups;  // Only if it merges. Each row then has one score, and so is a candidate.
};

// One image of a problem.
template <typename Real>
class SuppressionImage {
 public:
  TF_ROI_INLINE SuppressionImage(const SuppressionProblem& problem, int64_t image)
      : problem_(problem), image_(image) {}

  TF_ROI_INLINE Real iou_threshold() const {
    return *static_cast<const Real*>(problem_.iou_threshold);
  }

  TF_ROI_INLINE Real score_threshold() const {
    const Real* given = static_cast<const Real*>(problem_.score_threshold);
    return given ? *given : static_cast<Real>(NAN);
  }

  TF_ROI_INLINE bool HasGoodThresholds() const {
    return iou_threshold() >= 0 && iou_threshold() <= 1 &&
           (!problem_.score_threshold || score_threshold() == score_threshold());
  }

  // -1 if a count or a threshold is bad.
  TF_ROI_INLINE int rows() const {
    return HasGoodThresholds() ? static_cast<int>(problem_.boxes.RealRows(image_)) : -1;
  }

  TF_ROI_INLINE const Real* scores() const {
    return static_cast<const Real*>(problem_.scores) +
           image_ * problem_.boxes.rows * problem_.classes;
  }

  TF_ROI_INLINE uint32_t RowOf(uint32_t index) const {
    return index / static_cast<uint32_t>(problem_.classes);
  }

  TF_ROI_INLINE const Real* NumbersOf(uint32_t index) const {
    const PaddedBoxes& boxes = problem_.boxes;
    return problem_.has_box_for_each_class ? boxes.Row<Real>(image_ * problem_.classes, index)
                                           : boxes.Row<Real>(image_, RowOf(index));
  }

  template <typename Figure>
  TF_ROI_INLINE Figure BoxOf(uint32_t index) const {
    return Mend(ReadFigure<Figure>(problem_.format, NumbersOf(index)));
  }

  // Sorts the corners of a box, if that was asked for.
  template <typename Figure>
  TF_ROI_INLINE Figure Mend(const Figure& box) const {
    if constexpr (kIsUpright<Figure>) {
      if (problem_.sorts_corners && IsUsable(box)) {
        return BoxFromCorners(Min(box.x1, box.x2), Min(box.y1, box.y2), Max(box.x1, box.x2),
                              Max(box.y1, box.y2));
      }
    }
    return box;
  }

  TF_ROI_INLINE int64_t LabelOf(uint32_t index) const {
    if (problem_.labels.data) return problem_.labels[image_ * problem_.labels_stride + index];
    return index - RowOf(index) * static_cast<uint32_t>(problem_.classes);
  }

  TF_ROI_INLINE bool AreRivals(int64_t label, int64_t other) const {
    return label == other || problem_.across_classes;
  }

  template <typename Figure>
  TF_ROI_INLINE bool TakesPart(uint32_t index) const {
    return Passes(scores()[index], score_threshold()) && IsUsable(BoxOf<Figure>(index)) &&
           LabelOf(index) >= 0;
  }

  // These read what has been written.
  TF_ROI_INLINE int count() const { return static_cast<int>(problem_.found_counts[image_]); }
  TF_ROI_INLINE int64_t RowIn(int slot) const { return problem_.found_rows[PlaceOf(slot)]; }
  TF_ROI_INLINE Real* BoxIn(int slot) const {
    return static_cast<Real*>(problem_.found_boxes) + PlaceOf(slot) * problem_.boxes.columns;
  }

  // For each row, the slot of the kept box that it joins, or -1.
  TF_ROI_INLINE IndexBuffer groups() const {
    return problem_.groups.From(image_ * problem_.boxes.rows);
  }

  TF_ROI_INLINE void WriteDetection(int slot, uint32_t index, Real score) const {
    Write(slot, NumbersOf(index), score, LabelOf(index), RowOf(index));
  }

  // The scores are NaN if a count or a threshold is bad, which a GPU cannot raise.
  TF_ROI_INLINE void WritePadding(int slot) const {
    Write(slot, nullptr, rows() < 0 ? static_cast<Real>(NAN) : 0, -1, -1);
  }

  TF_ROI_INLINE void WriteCount(int count) const { problem_.found_counts.Set(image_, count); }

 private:
  TF_ROI_INLINE int64_t PlaceOf(int slot) const { return image_ * problem_.max_detections + slot; }

  TF_ROI_INLINE void Write(int slot, const Real* box, Real score, int64_t label,
                           int64_t row) const {
    const int64_t at = PlaceOf(slot);
    Real* found = BoxIn(slot);
    for (int i = 0; i < problem_.boxes.columns; ++i) found[i] = box ? box[i] : 0;
    static_cast<Real*>(problem_.found_scores)[at] = score;
    problem_.found_labels.Set(at, label);
    problem_.found_rows.Set(at, row);
  }

  const SuppressionProblem& problem_;
  const int64_t image_;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_SUPPRESSION_PROBLEM_H_
