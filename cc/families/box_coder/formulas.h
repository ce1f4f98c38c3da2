// Box coding, for every device. Both axes follow one formula, and deltas have the axis order of
// their boxes, so everything here is about one axis. `Value` is a number or a vector of them, and
// `Math` has Exp and Log for it.
#ifndef TF_ROI_CC_FAMILIES_BOX_CODER_FORMULAS_H_
#define TF_ROI_CC_FAMILIES_BOX_CODER_FORMULAS_H_

#include <math.h>

#include "cc/core/box_format.h"
#include "cc/core/broadcast.h"
#include "cc/core/dtype.h"

namespace tf_roi {

// The two numbers of one axis: 0 and 2, or 1 and 3, of a box, of its deltas or of their variance.
template <typename Value>
struct Pair {
  Value first;
  Value second;
};

struct ScalarMath {
  static TF_ROI_INLINE float Exp(float x) { return expf(x); }
  static TF_ROI_INLINE double Exp(double x) { return exp(x); }
  static TF_ROI_INLINE float Log(float x) { return logf(x); }
  static TF_ROI_INLINE double Log(double x) { return log(x); }
};

template <typename Real>
struct BoxCoder {
  bool decodes;
  BoxFormat::Encoding encoding;
  Real pixel_offset;
  Real max_log_scale;

  // What Code multiplies by. It is apart so that a loop over one variance divides once.
  template <typename Value>
  TF_ROI_INLINE Pair<Value> Weights(Pair<Value> variance) const {
    return decodes ? variance : Pair<Value>{1 / variance.first, 1 / variance.second};
  }

  template <typename Math, typename Value>
  TF_ROI_INLINE Pair<Value> Code(Pair<Value> row, Pair<Value> anchor, Pair<Value> weights) const {
    return decodes ? Decode<Math>(row, CenterAndSize(anchor), weights)
                   : Encode<Math>(CenterAndSize(row), CenterAndSize(anchor), weights);
  }

  // Each pointer is to four numbers.
  TF_ROI_INLINE void CodeBox(const Real* row, const Real* anchor, const Real* variance,
                             Real* result) const {
    TF_ROI_UNROLL
    for (int i = 0; i < 2; ++i) {
      const Pair<Real> coded =
          Code<ScalarMath, Real>({row[i], row[i + 2]}, {anchor[i], anchor[i + 2]},
                                 Weights<Real>({variance[i], variance[i + 2]}));
      result[i] = coded.first;
      result[i + 2] = coded.second;
    }
  }

 private:
  template <typename Value>
  TF_ROI_INLINE Pair<Value> CenterAndSize(Pair<Value> box) const {
    const Interval<Value> side = ToInterval(encoding, box.first, box.second);
    const Value size = side.size + pixel_offset;
    return {side.low + size / 2, size};
  }

  // Keeps the deltas of zero padding and of inverted labels finite. NaN stays.
  template <typename Value>
  static TF_ROI_INLINE Value SafeSize(Value size) {
    const Value least = Value{} + static_cast<Real>(1e-8), magnitude = size < 0 ? -size : size;
    return magnitude < least ? least : magnitude;
  }

  template <typename Math, typename Value>
  TF_ROI_INLINE Pair<Value> Encode(Pair<Value> box, Pair<Value> anchor, Pair<Value> weights) const {
    const Value unit = SafeSize(anchor.second);
    return {(box.first - anchor.first) / unit * weights.first,
            Math::Log(SafeSize(box.second) / unit) * weights.second};
  }

  template <typename Math, typename Value>
  TF_ROI_INLINE Pair<Value> Decode(Pair<Value> deltas, Pair<Value> anchor,
                                   Pair<Value> weights) const {
    const Value log_scale = deltas.second * weights.second, cap = Value{} + max_log_scale;
    const Value center = deltas.first * weights.first * anchor.second + anchor.first;
    const Value size = Math::Exp(log_scale > cap ? cap : log_scale) * anchor.second;
    if (encoding == BoxFormat::kCorners)
      return {center - size / 2, center + size / 2 - pixel_offset};
    if (encoding == BoxFormat::kCornerAndSize) return {center - size / 2, size - pixel_offset};
    return {center - pixel_offset / 2, size - pixel_offset};
  }
};

// Three inputs of [..., 4] that broadcast to the result.
struct CoderProblem : BoxBroadcast {
  enum Input { kRows, kAnchors, kVariance };

  bool is_float64;
  BoxCoder<double> settings;
  const void* inputs[kInputs];  // The variance may be null.
  void* result;

  template <typename Real>
  TF_ROI_INLINE BoxCoder<Real> Coder() const {
    return {settings.decodes, settings.encoding, static_cast<Real>(settings.pixel_offset),
            static_cast<Real>(settings.max_log_scale)};
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_BOX_CODER_FORMULAS_H_
