// A value with its derivatives in the four edges of a box, so that one formula gives both.
#ifndef TF_ROI_CC_FAMILIES_OVERLAP_DUAL_H_
#define TF_ROI_CC_FAMILIES_OVERLAP_DUAL_H_

#include "cc/core/base.h"

namespace tf_roi {

template <typename Value>
struct Dual {
  Value value;
  Value slopes[4];
};

// The result of a step, from its slopes in its two operands.
template <typename Value>
TF_ROI_INLINE Dual<Value> Chain(Value value, Value in_a, const Dual<Value>& a, Value in_b,
                                const Dual<Value>& b) {
  return {value,
          {in_a * a.slopes[0] + in_b * b.slopes[0], in_a * a.slopes[1] + in_b * b.slopes[1],
           in_a * a.slopes[2] + in_b * b.slopes[2], in_a * a.slopes[3] + in_b * b.slopes[3]}};
}

template <typename Value>
TF_ROI_INLINE Dual<Value> operator+(const Dual<Value>& a, const Dual<Value>& b) {
  return Chain<Value>(a.value + b.value, Value{} + 1, a, Value{} + 1, b);
}

template <typename Value>
TF_ROI_INLINE Dual<Value> operator-(const Dual<Value>& a, const Dual<Value>& b) {
  return Chain<Value>(a.value - b.value, Value{} + 1, a, Value{} - 1, b);
}

template <typename Value>
TF_ROI_INLINE Dual<Value> operator*(const Dual<Value>& a, const Dual<Value>& b) {
  return Chain<Value>(a.value * b.value, b.value, a, a.value, b);
}

template <typename Value>
TF_ROI_INLINE Dual<Value> Ratio(Dual<Value> a, Dual<Value> b) {
  const Value inverse = b.value == 0 ? Value{} : 1 / b.value, ratio = a.value * inverse;
  return Chain<Value>(ratio, inverse, a, -ratio * inverse, b);
}

// Equal operands share the slope, so that two equal boxes are a point of rest.
template <typename Value>
TF_ROI_INLINE Dual<Value> Pick(Value value, const Dual<Value>& a, const Dual<Value>& b) {
  const Value one = Value{} + 1;
  const Value in_a = a.value == b.value ? one / 2 : a.value == value ? one : Value{};
  return Chain<Value>(value, in_a, a, one - in_a, b);
}

template <typename Value>
TF_ROI_INLINE Dual<Value> Min(Dual<Value> a, Dual<Value> b) {
  return Pick(Min(a.value, b.value), a, b);
}

template <typename Value>
TF_ROI_INLINE Dual<Value> Max(Dual<Value> a, Dual<Value> b) {
  return Pick(Max(a.value, b.value), a, b);
}

// The slope at 0 is 0, as in PyTorch: boxes that only touch do not pull at each other.
template <typename Value>
TF_ROI_INLINE Dual<Value> AtLeastZero(Dual<Value> a) {
  const Value zero{};
  const auto is_cut = a.value <= zero;
  return {is_cut ? zero : a.value,
          {is_cut ? zero : a.slopes[0], is_cut ? zero : a.slopes[1], is_cut ? zero : a.slopes[2],
           is_cut ? zero : a.slopes[3]}};
}

// A plain value, and the reverse: what takes no part in the derivatives.
template <typename Value>
struct Constants {
  using Plain = Value;
  static TF_ROI_INLINE Plain Hold(Value value) { return value; }
  static TF_ROI_INLINE Value Lift(Plain value) { return value; }
};

template <typename Value>
struct Constants<Dual<Value>> {
  using Plain = Value;
  static TF_ROI_INLINE Plain Hold(const Dual<Value>& dual) { return dual.value; }
  static TF_ROI_INLINE Dual<Value> Lift(Plain value) { return {value, {}}; }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_OVERLAP_DUAL_H_
