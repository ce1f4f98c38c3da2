// Vectors with a box in each lane. The rules of simd.h apply.
#ifndef TF_ROI_CC_CPU_SIMD_BOX_VECTORS_H_
#define TF_ROI_CC_CPU_SIMD_BOX_VECTORS_H_

#include "cc/cpu/runtime/box_columns.h"
#include "cc/cpu/simd/lanes.h"

namespace tf_roi::cpu {
namespace {

template <typename Real>
TF_ROI_INLINE Box<Full<Real>> SplatBox(const Box<Real>& box) {
  return {Splat(box.x1), Splat(box.y1), Splat(box.x2), Splat(box.y2), Splat(box.area)};
}

// From rows of four numbers. The lanes past `count` get boxes of zeros.
template <typename Real>
TF_ROI_INLINE Box<Full<Real>> ReadBoxes(BoxFormat format, const Real* rows, int64_t count) {
  constexpr int kLanes = kFullLanes<Real>;
  constexpr auto kAll = std::make_integer_sequence<int, kLanes>();
  Full<Real> v[4];
  TF_ROI_UNROLL
  for (int i = 0; i < 4; ++i) v[i] = LoadFirst(rows, i * kLanes, 4 * Min<int64_t>(count, kLanes));
  const Full<Real> even[] = {Alternate<0>(v[0], v[1], kAll), Alternate<0>(v[2], v[3], kAll)};
  const Full<Real> odd[] = {Alternate<1>(v[0], v[1], kAll), Alternate<1>(v[2], v[3], kAll)};
  const Full<Real> numbers[] = {
      Alternate<0>(even[0], even[1], kAll), Alternate<0>(odd[0], odd[1], kAll),
      Alternate<1>(even[0], even[1], kAll), Alternate<1>(odd[0], odd[1], kAll)};
  return ReadBox(format, numbers);
}

template <typename Real, int kCount>
TF_ROI_INLINE Box<Full<Real>> LoadBoxes(const BoxColumns<Real, kCount>& from, int at) {
  return {LoadFull(from.x1 + at), LoadFull(from.y1 + at), LoadFull(from.x2 + at),
          LoadFull(from.y2 + at), LoadFull(from.area + at)};
}

template <typename Real, int kCount>
TF_ROI_INLINE void StoreBoxes(const Box<Full<Real>>& boxes, BoxColumns<Real, kCount>* to, int at) {
  StoreBits(boxes.x1, to->x1 + at);
  StoreBits(boxes.y1, to->y1 + at);
  StoreBits(boxes.x2, to->x2 + at);
  StoreBits(boxes.y2, to->y2 + at);
  StoreBits(boxes.area, to->area + at);
}

// A bit for each lane of the vector at `at` that overlaps `depth`.
template <typename Real, int kCount>
TF_ROI_INLINE unsigned LanesMeeting(const DepthColumns<Real, kCount>& depths, int at,
                                    Depth<Real> depth) {
  return LanesAbove<Real>(LoadFull(depths.z2 + at), Splat(depth.z1)) &
         LanesAbove<Real>(Splat(depth.z2), LoadFull(depths.z1 + at));
}

}  // namespace
}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_SIMD_BOX_VECTORS_H_
