#include "cc/families/suppression/cpu/suppression_loops.h"

#include "cc/cpu/simd/box_vectors.h"
#include "cc/families/suppression/problem.h"

namespace tf_roi::cpu {
namespace {

template <typename Real>
TF_ROI_INLINE bool Holds(ScoreRange<Real> range, Real score) {
  return !(score <= range.low) && score <= range.high;
}

template <typename Real>
int ScanAll(const Real* scores, Range indices, ScoreRange<Real> range, uint32_t* found) {
  constexpr int kLanes = kFullLanes<Real>, kStep = 64;
  // First without a branch, so that a wrong guess cannot hold up the reading.
  uint64_t marks[kScanBatch / kStep];
  int starts[kScanBatch / kStep], steps = 0, count = 0, at = indices.begin;
  for (; indices.end - at >= kStep; at += kStep) {
    uint64_t is_low = 0;
    TF_ROI_UNROLL
    for (int i = 0; i < kStep; i += kLanes) {
      is_low |= uint64_t{LaneBits(LoadFull(scores + at + i) <= range.low)} << i;
    }
    marks[steps] = ~is_low, starts[steps] = at;
    steps += ~is_low != 0;
  }
  for (int step = 0; step < steps; ++step) {
    ForEachBit(marks[step], [&](int i) TF_ROI_INLINE_LAMBDA {
      found[count] = starts[step] + i;
      count += scores[starts[step] + i] <= range.high;
    });
  }
  for (; at < indices.end; ++at) {
    if (Holds(range, scores[at])) found[count++] = at;
  }
  return count;
}

// NaN is passed over.
template <typename Real>
TF_ROI_INLINE Real Largest(const Real* scores, int count) {
  constexpr int kLanes = kFullLanes<Real>;
  if (count < kLanes) {
    Real best = -kInfinity<Real>;
    for (int i = 0; i < count; ++i) best = Max(best, scores[i]);
    return best;
  }
  Full<Real> best = Max(Splat(-kInfinity<Real>), LoadFull(scores + count - kLanes));
  for (int i = 0; i < count - kLanes; i += kLanes) best = Max(best, LoadFull(scores + i));
  return LargestLane<Real>(best);
}

template <typename Real>
int Scan(const Real* scores, Range rows, int classes, ScoreRange<Real> range, uint32_t* found) {
  if (classes == 1) return ScanAll(scores, rows, range, found);
  int count = 0;
  for (int first = rows.begin * classes; first < rows.end * classes; first += classes) {
    const Real best = Largest(scores + first, classes);
    if (!Holds(range, best)) continue;
    int at = first;
    while (at < first + classes && scores[at] != best) ++at;
    if (at < first + classes) found[count++] = at;
  }
  return count;
}

template <typename Real>
unsigned FiguresThatMaySuppress(const Leaf<Real>& leaf, const Box<Full<Real>>& box,
                                Rivalry<Real> rivalry, Depth<Real> depth) {
  unsigned bits = 0;
  for (int at = 0; at < Leaf<Real>::kCapacity; at += kFullLanes<Real>) {
    const auto [shared, needed] =
        BoundOverlap(rivalry.divisor, rivalry.threshold, box, LoadBoxes(leaf.boxes, at));
    bits |= (LanesAbove<Real>(shared, needed) & LanesMeeting(leaf.depths, at, depth)) << at;
  }
  return bits;
}

// Returns the number of a suppressor if it is below `found`, and else that.
template <bool kFirst, typename Real>
TF_ROI_INLINE int SearchLeaf(const Leaf<Real>& leaf, const Box<Full<Real>>& box,
                             Rivalry<Real> rivalry, const Leaves<Real>& all, int found) {
  const bool is_upright = !all.figure_iou.measure;
  unsigned bits = 0;
  if (is_upright) {
    TF_ROI_UNROLL
    for (int at = 0; at < Leaf<Real>::kCapacity; at += kFullLanes<Real>) {
      const Full<Real> overlap = IntersectionOver(rivalry.divisor, box, LoadBoxes(leaf.boxes, at));
      bits |= LanesAbove<Real>(overlap, Splat(rivalry.threshold)) << at;
    }
  } else {
    bits = FiguresThatMaySuppress(leaf, Box<Full<Real>>(box), rivalry, all.depth);
  }
  for (; bits; bits &= bits - 1) {
    const int number = leaf.numbers[__builtin_ctz(bits)];
    if (!is_upright && !(number < found && all.figure_iou(0, number) > rivalry.threshold)) continue;
    if (!kFirst) return number;
    found = Min(found, number);
  }
  return found;
}

template <bool kFirst, typename Real>
int FindSuppressor(const Leaves<Real>& kept, const Box<Real>& one, Rivalry<Real> rivalry) {
  constexpr int kLanes = kFullLanes<Real>, kStep = 64;
  const Box<Full<Real>> box = SplatBox(one);
  int found = kNoSuppressor;
  if (kept.count == 1) return SearchLeaf<kFirst>(*kept.leaves, box, rivalry, kept, found);
  const Real lenient = Lenient(rivalry.threshold);
  for (int first = 0; first < kept.count; first += kStep) {
    uint64_t may_suppress = 0;
    for (int leaf = first; leaf < Min(first + kStep, kept.count); leaf += kLanes) {
      const Hulls<Real>& hulls = kept.hulls[leaf / Hulls<Real>::kCount];
      const int at = leaf % Hulls<Real>::kCount;
      // The largest intersection and the smallest divisor that a box in each hull can have.
      const Box<Full<Real>> around = LoadBoxes(hulls.around, at);
      const Full<Real> shared = Min(Intersection(box, around), around.area);
      const Full<Real> least_area = LoadFull(hulls.least_area + at);
      const Full<Real> divisor = rivalry.divisor == Divisor::kUnion
                                     ? box.area + AtLeastZero(least_area - shared)
                                     : Min(box.area, least_area);
      unsigned lanes = LanesAbove<Real>(shared, lenient * divisor);
      if (kept.figure_iou.measure) lanes &= LanesMeeting(hulls.depths, at, kept.depth);
      may_suppress |= uint64_t{lanes} << (leaf - first);
    }
    for (; may_suppress; may_suppress &= may_suppress - 1) {
      const Leaf<Real>& leaf = kept.leaves[first + __builtin_ctzll(may_suppress)];
      found = SearchLeaf<kFirst>(leaf, box, rivalry, kept, found);
      if (!kFirst && found != kNoSuppressor) return found;
    }
  }
  return found;
}

template <typename Real>
int Nearest(const Leaves<Real>& kept, const Box<Real>& box) {
  const Real edges[] = {box.x1, box.y1, box.x2, box.y2, kept.depth.z1, kept.depth.z2};
  Full<Real> least = Splat(kInfinity<Real>);
  FullIndices<Real> nearest{}, numbers = LaneNumbers<Real>();
  for (int leaf = 0; leaf < kept.count; leaf += kFullLanes<Real>, numbers += kFullLanes<Real>) {
    const Hulls<Real>& hulls = kept.hulls[leaf / Hulls<Real>::kCount];
    const int at = leaf % Hulls<Real>::kCount;
    Full<Real> distance{};
    TF_ROI_UNROLL
    for (int i = 0; i < 6; ++i) {
      if (i == 4 && !kept.figure_iou.measure) break;
      const Full<Real> offset = LoadFull(hulls.typical[i] + at) - edges[i];
      distance += offset * offset;
    }
    const auto is_nearer = (distance < least) & (numbers < kept.count);
    nearest = is_nearer ? numbers : nearest;
    least = is_nearer ? distance : least;
  }
  return static_cast<int>(nearest[__builtin_ctz(LaneBits(least == SmallestLane<Real>(least)))]);
}

}  // namespace

template <typename Real>
template <Isa>
SuppressionLoops<Real> SuppressionLoops<Real>::For() {
  return {Scan<Real>, FindSuppressor<false, Real>, FindSuppressor<true, Real>, Nearest<Real>};
}

TF_ROI_INSTANTIATE_REAL_LOOPS(SuppressionLoops);

}  // namespace tf_roi::cpu
