// Box coding, for every device. All axes follow one formula, and deltas have the axis order of
// their boxes, so most of this is about one axis. `Value` is a number or a vector of them, and
// `Math` has Exp and Log for it.
#ifndef TF_ROI_CC_FAMILIES_BOX_CODER_FORMULAS_H_
#define TF_ROI_CC_FAMILIES_BOX_CODER_FORMULAS_H_

#include <math.h>

#include "cc/core/box_format.h"
#include "cc/core/broadcast.h"
#include "cc/core/dtype.h"
#include "cc/core/rotation.h"

namespace tf_roi {

// The two numbers of one axis, of a box, of its deltas or of their variance.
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
  BoxFormat format;
  Real pixel_offset;
  Real max_log_scale;
  bool anchor_frame;  // These two are for rotated boxes.
  bool swap_edges;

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

  // Each pointer is to two numbers for each axis.
  template <int kAxes>
  TF_ROI_INLINE void CodeAxes(const Real* row, const Real* anchor, const Real* variance,
                              Real* result) const {
    TF_ROI_UNROLL
    for (int i = 0; i < kAxes; ++i) {
      const Pair<Real> coded =
          Code<ScalarMath, Real>({row[i], row[i + kAxes]}, {anchor[i], anchor[i + kAxes]},
                                 Weights<Real>({variance[i], variance[i + kAxes]}));
      result[i] = coded.first;
      result[i + kAxes] = coded.second;
    }
  }

  // `known_turn` is the anchor's, if it has been computed before.
  template <int kColumns>
  TF_ROI_INLINE void CodeBox(const Real* row, const Real* anchor, const Real* variance,
                             Real* result, const Rotation* known_turn = nullptr) const {
    if constexpr (kColumns == 5) {
      Rotation frame{};
      if (anchor_frame) frame = known_turn ? *known_turn : RotationOf(format, anchor[4]);
      decodes ? DecodeRotated(row, anchor, frame, variance, result)
              : EncodeRotated(row, anchor, frame, variance, result);
    } else {
      CodeAxes<kColumns / 2>(row, anchor, variance, result);
    }
  }

 private:
  TF_ROI_INLINE Real FullTurn() const {
    return static_cast<Real>(format.in_degrees ? 360 : 2 * M_PI);
  }

  // Into [-period / 2, period / 2). The last two steps make up for any rounding of the quotient.
  static TF_ROI_INLINE Real Wrap(Real angle, Real period) {
    angle -= period * floor(angle / period + Real{0.5});
    angle = angle >= period / 2 ? angle - period : angle;
    return angle < -period / 2 ? angle + period : angle;
  }

  // Both code the box about the anchor's centre, so that its offset can be turned.
  TF_ROI_INLINE void EncodeRotated(const Real* box, const Real* anchor, Rotation frame,
                                   const Real* variance, Real* deltas) const {
    Point offset{box[0] - anchor[0], box[1] - anchor[1]};
    if (anchor_frame) offset = frame.ToOwnFrame(offset);
    const Real turn = Wrap(box[4] - anchor[4], FullTurn() / (swap_edges ? 2 : 1));
    const Real least = swap_edges ? Wrap(turn, FullTurn() / 4) : turn;
    const bool swaps = fabs(least - turn) > FullTurn() / 8;
    const Real moved[] = {static_cast<Real>(offset.x), static_cast<Real>(offset.y),
                          swaps ? box[3] : box[2], swaps ? box[2] : box[3]};
    const Real centered[] = {0, 0, anchor[2], anchor[3]};
    CodeAxes<2>(moved, centered, variance, deltas);
    deltas[4] = least * static_cast<Real>(fabs(AngleUnit(format))) / variance[4];
  }

  TF_ROI_INLINE void DecodeRotated(const Real* deltas, const Real* anchor, Rotation frame,
                                   const Real* variance, Real* box) const {
    const Real centered[] = {0, 0, anchor[2], anchor[3]};
    Real moved[4];
    CodeAxes<2>(deltas, centered, variance, moved);
    Point offset{moved[0], moved[1]};
    if (anchor_frame) offset = frame.FromOwnFrame(offset);
    const bool swaps = swap_edges && moved[2] < moved[3];
    const Real turn = deltas[4] * variance[4] / static_cast<Real>(fabs(AngleUnit(format)));
    box[0] = anchor[0] + static_cast<Real>(offset.x);
    box[1] = anchor[1] + static_cast<Real>(offset.y);
    box[2] = swaps ? moved[3] : moved[2];
    box[3] = swaps ? moved[2] : moved[3];
    box[4] =
        Wrap(anchor[4] + turn + (swaps ? FullTurn() / 4 : 0), FullTurn() / (swap_edges ? 2 : 1));
  }

  template <typename Value>
  TF_ROI_INLINE Pair<Value> CenterAndSize(Pair<Value> box) const {
    const Interval<Value> side = ToInterval(format.encoding, box.first, box.second);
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
    if (format.encoding == BoxFormat::kCorners)
      return {center - size / 2, center + size / 2 - pixel_offset};
    if (format.encoding == BoxFormat::kCornerAndSize)
      return {center - size / 2, size - pixel_offset};
    return {center - pixel_offset / 2, size - pixel_offset};
  }
};

// Three inputs of boxes that broadcast to the result.
struct CoderProblem : BoxBroadcast {
  enum Input { kRows, kAnchors, kVariance };

  bool is_float64;
  BoxCoder<double> settings;
  const void* inputs[kInputs];  // The variance may be null.
  void* result;

  template <typename Real>
  TF_ROI_INLINE BoxCoder<Real> Coder() const {
    return {settings.decodes,
            settings.format,
            static_cast<Real>(settings.pixel_offset),
            static_cast<Real>(settings.max_log_scale),
            settings.anchor_frame,
            settings.swap_edges};
  }
};

// Calls `function` with a value of the problem's type, and its columns as a constant.
template <typename Function>
auto DispatchRows(const CoderProblem& problem, Function&& function) {
  const auto of_type = [&](auto real) {
    const int columns = problem.settings.format.columns();
    if (columns == 4) return function(real, std::integral_constant<int, 4>());
    return columns == 5 ? function(real, std::integral_constant<int, 5>())
                        : function(real, std::integral_constant<int, 6>());
  };
  return problem.is_float64 ? of_type(double{}) : of_type(float{});
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_BOX_CODER_FORMULAS_H_
