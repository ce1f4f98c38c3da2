// How the boxes of a group become one, for every device.
//
// Each type here stands for some of a group's boxes along one axis. It starts as zeros, which are
// no box. The kept box is no member, so one that nothing joins stays exactly as it was given.
#ifndef TF_ROI_CC_FAMILIES_SUPPRESSION_MERGING_H_
#define TF_ROI_CC_FAMILIES_SUPPRESSION_MERGING_H_

#include "cc/families/suppression/problem.h"

namespace tf_roi {

// A row's two numbers for one axis, and its score.
template <typename Real>
struct Member {
  Real first, second, score;

  static TF_ROI_INLINE Member At(const SuppressionImage<Real>& image, BoxFormat format, int64_t row,
                                 int axis) {
    const Real* numbers = image.NumbersOf(static_cast<uint32_t>(row));
    return {numbers[axis], numbers[axis + format.axes()], image.scores()[row]};
  }
};

template <typename Real>
struct UnionOfMembers {
  Real low, high;
  int has_members;

  static TF_ROI_INLINE UnionOfMembers Of(BoxFormat format, Member<Real> member) {
    const Interval<Real> side = ToInterval(format.encoding, member.first, member.second);
    return {side.low, side.high, true};
  }

  TF_ROI_INLINE UnionOfMembers With(const UnionOfMembers& other) const {
    if (!has_members) return other;
    if (!other.has_members) return *this;
    return {Min(low, other.low), Max(high, other.high), true};
  }

  // `numbers` points at the kept box's first for this axis.
  TF_ROI_INLINE void MergeInto(BoxFormat format, Member<Real> kept, Real* numbers) const {
    if (!has_members) return;
    const UnionOfMembers all = With(Of(format, kept));
    const BoxFormat::Encoding encoding = format.encoding;
    numbers[0] = encoding == BoxFormat::kCenterAndSize ? (all.low + all.high) / 2 : all.low;
    numbers[format.axes()] = encoding == BoxFormat::kCorners ? all.high : all.high - all.low;
  }
};

// A mean is the same box in every format, so it is taken of the numbers as they are.
template <typename Real>
struct MeanOfMembers {
  double first, second, weight;

  static TF_ROI_INLINE MeanOfMembers Of(BoxFormat, Member<Real> member) {
    const double weight =
        Passes(member.score, Real{0}) && IsFinite(member.score) ? member.score : 0;
    return {weight * member.first, weight * member.second, weight};
  }

  TF_ROI_INLINE MeanOfMembers With(const MeanOfMembers& other) const {
    return {first + other.first, second + other.second, weight + other.weight};
  }

  TF_ROI_INLINE void MergeInto(BoxFormat format, Member<Real> kept, Real* numbers) const {
    if (weight == 0) return;
    const MeanOfMembers all = With(Of(format, kept));
    numbers[0] = static_cast<Real>(all.first / all.weight);
    numbers[format.axes()] = static_cast<Real>(all.second / all.weight);
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_SUPPRESSION_MERGING_H_
