#include "cc/families/overlap/cpu/overlap_loops.h"

#include "cc/cpu/simd/box_vectors.h"
#include "cc/families/overlap/slopes.h"

namespace tf_roi::cpu {
namespace {

// One input's boxes for one row of a panel. A single box fills the first vector.
template <typename Real>
struct Side {
  BoxColumns<Real, Panel<Real>::kMaxColumns> boxes;
  Real angles[Panel<Real>::kMaxColumns];

  void Read(const OverlapSettings& settings, const Panel<Real>& panel, int input, int64_t row) {
    constexpr int kLanes = kFullLanes<Real>;
    const Real* from = panel.inputs[input] + row * panel.row_strides[input];
    if (!panel.advances[input]) {
      const Box<Real> box = ReadBox(settings.format, from);
      StoreBoxes(SplatBox(box), &boxes, 0);
      return StoreBits(Splat(AspectAngle(settings.mode, box)), angles);
    }
    for (int at = 0; at < panel.columns; at += kLanes) {
      StoreBoxes(ReadBoxes(settings.format, from + 4 * at, panel.columns - at), &boxes, at);
      StoreBits(Full<Real>{}, angles + at);
    }
    for (int at = 0; settings.mode == OverlapMode::kCiou && at < panel.columns; ++at) {
      angles[at] = AspectAngle(settings.mode, boxes[at]);
    }
  }
};

template <typename Real>
void MeasureRow(OverlapMode mode, const Side<Real> (&sides)[2], const Panel<Real>& panel,
                Real* result) {
  constexpr int kLanes = kFullLanes<Real>;
  const int columns = panel.columns;
  int at = 0;
  if (mode == OverlapMode::kIou && !panel.advances[0] && panel.advances[1]) {
    const Box<Full<Real>> own = LoadBoxes(sides[0].boxes, 0);  // The common case, in registers.
    for (; at + kLanes <= columns; at += kLanes) {
      __builtin_prefetch(result + panel.stride + at,
                         1);  // The rows are too short for the CPU's own.
      StoreBits(Iou(own, LoadBoxes(sides[1].boxes, at)), result + at);
    }
  }
  for (; at < columns; at += kLanes) {
    const int a = panel.advances[0] ? at : 0, b = panel.advances[1] ? at : 0;
    const Full<Real> turn = LoadFull(sides[0].angles + a) - LoadFull(sides[1].angles + b);
    StoreFirst(
        Overlap<Real>(mode, LoadBoxes(sides[0].boxes, a), LoadBoxes(sides[1].boxes, b), turn),
        result + at, columns - at);
  }
}

template <typename Real>
void Measure(const OverlapSettings& settings, const Panel<Real>& panel, Real* result) {
  Side<Real> sides[2];
  for (int64_t row = 0; row < panel.rows; ++row) {
    for (int input = 0; input < 2; ++input) {
      if (row == 0 || panel.row_strides[input]) sides[input].Read(settings, panel, input, row);
    }
    MeasureRow(settings.mode, sides, panel, result + row * panel.stride);
  }
}

template <typename Real>
void AddPanelSlopes(const OverlapSettings& settings, const Panel<Real>& panel, bool of_rows,
                    const Real* upstream, Real (*sums)[4]) {
  constexpr int kLanes = kFullLanes<Real>;
  Side<Real> own, others;
  // For the columns, each has a lane here. For a row, the first vector gathers all of them.
  Full<Real> totals[Panel<Real>::kMaxColumns / kLanes][4];
  __builtin_memset(totals, 0, CeilDiv(panel.columns, kLanes) * sizeof(totals[0]));
  others.Read(settings, panel, 1, 0);
  for (int64_t row = 0; row < panel.rows; ++row) {
    own.Read(settings, panel, 0, row);
    for (int at = 0; at < panel.columns; at += kLanes) {
      const Full<Real> weight = LoadFirst(upstream + row * panel.stride, at, panel.columns);
      const Dual<Full<Real>> overlap = OverlapSlopes<Real, Full<Real>>(
          settings.mode, of_rows, LoadBoxes(own.boxes, 0), LoadBoxes(others.boxes, at),
          LoadFull(own.angles) - LoadFull(others.angles + at));
      TF_ROI_UNROLL
      for (int i = 0; i < 4; ++i)
        totals[of_rows ? 0 : at / kLanes][i] += weight * overlap.slopes[i];
    }
    for (int i = 0; of_rows && i < 4; ++i) {
      sums[row][i] += SumLanes<Real, kLanes>(totals[0][i]);
      totals[0][i] = Full<Real>{};
    }
  }
  for (int at = 0; !of_rows && at < panel.columns; ++at) {
    for (int i = 0; i < 4; ++i) sums[at][i] += totals[at / kLanes][i][at % kLanes];
  }
}

}  // namespace

template <typename Real>
template <Isa>
OverlapLoops<Real> OverlapLoops<Real>::For() {
  return {Measure<Real>, AddPanelSlopes<Real>};
}

TF_ROI_INSTANTIATE_REAL_LOOPS(OverlapLoops);

}  // namespace tf_roi::cpu
