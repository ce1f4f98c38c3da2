// The loops that know the geometry, and nothing of the channels. A lane is a point.
#ifndef TF_ROI_CC_FAMILIES_SAMPLING_CPU_TAP_LOOPS_H_
#define TF_ROI_CC_FAMILIES_SAMPLING_CPU_TAP_LOOPS_H_

#include "cc/cpu/runtime/isa.h"
#include "cc/families/sampling/geometry.h"

namespace tf_roi::cpu {

template <typename Real>
using PixelFor = std::conditional_t<std::is_same_v<Real, double>, int64_t, int32_t>;

// The points of a few queries of one plane, one query after the other. Each array has room for
// `pitch` of them, which is a multiple of the widest vector.
template <typename Real>
struct PointRun {
  SampleRule rule;
  int64_t count;
  int64_t pitch;
  const Real* points;
  const Real* weights;  // Or null.
  Extent<const PixelFor<Real>*> maps;
};

// Their taps. Each array has a line of `pitch` for the first taps of all points, one for the
// second, and so on.
template <typename Real>
struct TapLines {
  int queries;
  int points_of_query;
  int taps_of_point;
  int64_t pitch;
  PixelFor<Real>* pixels;
  Real* factors;  // Their weights times the point's, or their products as PointSlopes takes them.
  int last_pixel = -1;  // No tap has a later one.
};

template <typename Real>
struct TapLoops {
  // A tap outside its map gets the pixel `stand_in`, and a factor of 0 unless that is NaN.
  void (*list)(const PointRun<Real>& run, int stand_in, TapLines<Real>* lines);
  void (*differentiate)(const PointRun<Real>& run, const TapLines<Real>& lines,
                        Real* points_gradient, Real* weights_gradient);

  template <Isa>
  static TapLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_SAMPLING_CPU_TAP_LOOPS_H_
