// The intersection over union, for box_iou, suppression and matching on every device. `Value` is a
// number, a vector of them, or either with its derivatives.
//
// A box lies on one side of a threshold everywhere only if every step here is rounded on its own.
// So a family that uses this is built without fused multiply-add.
#ifndef TF_ROI_CC_CORE_OVERLAP_H_
#define TF_ROI_CC_CORE_OVERLAP_H_

#include "cc/core/box_format.h"

namespace tf_roi {

template <typename Value>
struct Box {
  Value x1, y1, x2, y2;
  Value area;  // 0 if it is inverted, and NaN if an edge is not finite or it is too large.
};

// NaN stays.
template <typename Value>
TF_ROI_INLINE Value AtLeastZero(Value value) {
  return Max(value, Value{});
}

// 0 where the divisor is.
template <typename Value>
TF_ROI_INLINE Value Ratio(Value dividend, Value divisor) {
  return divisor == 0 ? Value{} : dividend / divisor;
}

// NaN for an area or volume so large that a union could overflow, which would give an IoU of 0.
template <typename Value>
TF_ROI_INLINE Value Bounded(Value size) {
  const Value twice = size + size;
  return size + (twice - twice);
}

template <typename Value>
TF_ROI_INLINE Box<Value> BoxFromCorners(Value x1, Value y1, Value x2, Value y2) {
  const Value nan_unless_finite = ((x1 - x1) + (y1 - y1)) + ((x2 - x2) + (y2 - y2));
  return {x1, y1, x2, y2, Bounded(AtLeastZero(x2 - x1) * AtLeastZero(y2 - y1)) + nan_unless_finite};
}

template <typename Value>
TF_ROI_INLINE Box<Value> ReadBox(BoxFormat format, const Value* numbers) {
  const Interval<Value> first = ToInterval(format.encoding, numbers[0], numbers[2]);
  const Interval<Value> second = ToInterval(format.encoding, numbers[1], numbers[3]);
  return format.y_first ? BoxFromCorners(second.low, first.low, second.high, first.high)
                        : BoxFromCorners(first.low, second.low, first.high, second.high);
}

template <typename Real>
TF_ROI_INLINE bool IsUsable(const Box<Real>& box) {
  return box.area == box.area;
}

template <typename Value>
TF_ROI_INLINE Value Intersection(const Box<Value>& a, const Box<Value>& b) {
  return AtLeastZero(Min(a.x2, b.x2) - Max(a.x1, b.x1)) *
         AtLeastZero(Min(a.y2, b.y2) - Max(a.y1, b.y1));
}

template <typename Value>
TF_ROI_INLINE Value Size(const Box<Value>& box) {
  return box.area;
}

// What an intersection is divided by. The union gives the IoU, and the smaller box the IoS.
enum class Divisor { kUnion, kSmaller };

// From the sizes of the intersection and of both boxes. NaN if either box's is.
template <typename Value>
TF_ROI_INLINE Value SizeOf(Divisor divisor, Value shared, Value first, Value second) {
  if (divisor == Divisor::kUnion) return first + second - shared;
  return Min(first, second) + (second - second);
}

template <typename Value>
TF_ROI_INLINE Value IntersectionOver(Divisor divisor, const Box<Value>& a, const Box<Value>& b) {
  const Value shared = Intersection(a, b);
  return Ratio(shared, SizeOf(divisor, shared, a.area, b.area));
}

template <typename Figure>
TF_ROI_INLINE auto Iou(const Figure& a, const Figure& b) {
  return IntersectionOver(Divisor::kUnion, a, b);
}

// A cheaper test that rules pairs out: without it, the IoU is not above 0.
template <typename Value>
TF_ROI_INLINE auto Meet(const Box<Value>& a, const Box<Value>& b) {
  return (a.x1 < b.x2) & (b.x1 < a.x2) & (a.y1 < b.y2) & (b.y1 < a.y2);
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_OVERLAP_H_
