#include "cc/families/matching/cpu/match_loops.h"

#include "cc/cpu/simd/box_vectors.h"
#include "cc/cpu/simd/index_vectors.h"

namespace tf_roi::cpu {
namespace {

template <typename Real>
struct AnchorBlock {
  static constexpr int kLanes = kFullLanes<Real>, kVectors = kAnchorBlock / kLanes;

  // Returns whether all the anchors are finite.
  TF_ROI_INLINE bool Read(const AnchorRun<Real>& run, int64_t from) {
    first = from;
    count = static_cast<int>(Min<int64_t>(kAnchorBlock, run.count - first));
    Full<Real> left = Splat(kInfinity<Real>), top = left, right = -left, bottom = -left, areas{};
    for (int i = 0; i < kVectors; ++i) {
      const Box<Full<Real>> own = anchors[i] = ReadBoxes(
          run.format, run.anchors + 4 * (first + Min(i * kLanes, count)), count - i * kLanes);
      areas += run.depths ? own.x1 - own.x1
                          : own.area;  // A hull may be too large, if its figure is not.
      left = Min(left, own.x1), top = Min(top, own.y1);
      right = Max(right, own.x2), bottom = Max(bottom, own.y2);
    }
    hull = {SmallestLane<Real>(left), SmallestLane<Real>(top), LargestLane<Real>(right),
            LargestLane<Real>(bottom), 0};
    depth = {kInfinity<Real>, -kInfinity<Real>};
    for (int i = 0; run.depths && i < count; ++i) depth = Cover(depth, run.depths[first + i]);
    return LaneBits(areas != areas) == 0;
  }

  Box<Full<Real>> anchors[kVectors];
  Box<Real> hull;
  Depth<Real> depth;
  int64_t first;
  int count;
};

// Of a vector of anchors, from the one at `first`, and the box in `row`.
template <bool kUpright, typename Real>
TF_ROI_INLINE Full<Real> Ious(const Box<Full<Real>>& anchors, int64_t first, int64_t end,
                              const Box<Full<Real>>& box, int row,
                              const FigureIou<Real>& figure_iou) {
  if constexpr (kUpright) return Iou(anchors, box);
  Full<Real> ious{};
  ForEachBit(LaneBits(Meet(anchors, box)), [&](int lane) TF_ROI_INLINE_LAMBDA {
    if (first + lane < end) ious[lane] = figure_iou(first + lane, row);
  });
  return ious;
}

// One block's matches in one image.
template <typename Real, bool kUpright>
class BlockMatches {
 public:
  TF_ROI_INLINE BlockMatches(const AnchorBlock<Real>& block, const FigureIou<Real>& figure_iou)
      : block_(block), figure_iou_(figure_iou) {}

  TF_ROI_INLINE void Compare(const BoxGroup<Real>& group, BestInRun<Real>* best) {
    unsigned near = 0;
    TF_ROI_UNROLL
    for (int at = 0; at < BoxGroup<Real>::kCount; at += kLanes) {
      unsigned lanes = LanesAbove<Real>(
          Intersection(SplatBox(block_.hull), LoadBoxes(group.boxes, at)), Full<Real>{});
      if constexpr (!kUpright) lanes &= LanesMeeting(group.depths, at, block_.depth);
      near |= lanes << at;
    }
    ForEachBit(near, [&](int at) TF_ROI_INLINE_LAMBDA {
      const Full<Real> highest = Compare(SplatBox(group.boxes[at]), group.rows[at]);
      if (!best || !(LaneBits(highest >= best[at].iou) & LaneBits(highest > 0))) return;
      const Real iou = LargestLane<Real>(highest);
      best[at] = {iou, iou > best[at].iou ? block_.first : best[at].begin,
                  block_.first + block_.count};
    });
  }

  TF_ROI_INLINE void Write(const ImageOfRun<Real>& image) const {
    TF_ROI_UNROLL
    for (int i = 0; i < kVectors; ++i) {
      const int64_t at = block_.first + i * kLanes;
      const auto states = image.thresholds.template StateOf<FullIndices<Real>>(ious_[i]);
      if (block_.count < (i + 1) * kLanes) {
        return WriteSome(image, at, block_.count - i * kLanes, rows_[i], states, ious_[i]);
      }
      StoreBits(ious_[i], image.ious + at);
      StoreIndices<Real, kLanes>(rows_[i], image.indices, at, false);
      StoreIndices<Real, kLanes>(states, image.states, at, false);
    }
  }

 private:
  static constexpr int kLanes = kFullLanes<Real>, kVectors = AnchorBlock<Real>::kVectors;

  // Returns each lane's highest IoU with the box.
  TF_ROI_INLINE Full<Real> Compare(const Box<Full<Real>>& box, int row) {
    Full<Real> highest{};
    TF_ROI_UNROLL
    for (int i = 0; i < kVectors; ++i) {
      const Full<Real> iou = Ious<kUpright>(block_.anchors[i], block_.first + i * kLanes,
                                            block_.first + block_.count, box, row, figure_iou_);
      rows_[i] = iou > ious_[i] ? FullIndices<Real>{} + row : rows_[i];
      ious_[i] = Max(ious_[i], iou);
      highest = Max(highest, iou);
    }
    return highest;
  }

  [[gnu::noinline]] static void WriteSome(const ImageOfRun<Real>& image, int64_t at, int count,
                                          FullIndices<Real> rows, FullIndices<Real> states,
                                          Full<Real> ious) {
    for (int lane = 0; lane < count; ++lane) {
      image.indices.Set(at + lane, rows[lane]);
      image.states.Set(at + lane, states[lane]);
      image.ious[at + lane] = ious[lane];
    }
  }

  const AnchorBlock<Real>& block_;
  const FigureIou<Real>& figure_iou_;
  Full<Real> ious_[kVectors] = {};
  FullIndices<Real> rows_[kVectors] = {};
};

template <bool kUpright, typename Real>
bool MatchAs(const AnchorRun<Real>& run, const ImageOfRun<Real>* images, int image_count) {
  constexpr int kBlocks = 8;  // They stay in the nearest cache while each image takes its turn.
  AnchorBlock<Real> blocks[kBlocks];
  for (int64_t first = 0; first < run.count;) {
    int count = 0;
    for (; count < kBlocks && first < run.count; first += kAnchorBlock) {
      if (!blocks[count++].Read(run, first)) return false;
    }
    for (const ImageOfRun<Real>* image = images; image < images + image_count; ++image) {
      for (int block = 0; block < count; ++block) {
        BlockMatches<Real, kUpright> matches(blocks[block], image->figure_iou);
        for (int i = 0; i < image->group_count; ++i) {
          matches.Compare(image->groups[i],
                          image->best ? image->best + i * BoxGroup<Real>::kCount : nullptr);
        }
        matches.Write(*image);
      }
    }
  }
  return true;
}

template <typename Real>
bool Match(const AnchorRun<Real>& run, const ImageOfRun<Real>* images, int image_count) {
  return images->figure_iou.measure ? MatchAs<false>(run, images, image_count)
                                    : MatchAs<true>(run, images, image_count);
}

template <typename Real>
void Promote(const AnchorRun<Real>& run, const ImageOfRun<Real>& image, int number) {
  constexpr int kGroup = BoxGroup<Real>::kCount;
  const BoxGroup<Real>& group = image.groups[number / kGroup];
  const Box<Full<Real>> box = SplatBox(group.boxes[number % kGroup]);
  const BestInRun<Real> best = image.best[number];
  for (int64_t at = best.begin; at < best.end; at += kFullLanes<Real>) {
    const Box<Full<Real>> anchors = ReadBoxes(run.format, run.anchors + 4 * at, best.end - at);
    const Full<Real> iou =
        image.figure_iou.measure
            ? Ious<false>(anchors, at, best.end, box, group.rows[number % kGroup], image.figure_iou)
            : Iou(anchors, box);
    ForEachBit(LaneBits(iou == best.iou),
               [&](int lane) TF_ROI_INLINE_LAMBDA { image.states.Set(at + lane, kObject); });
  }
}

}  // namespace

template <typename Real>
template <Isa>
MatchLoops<Real> MatchLoops<Real>::For() {
  return {Match<Real>, Promote<Real>};
}

TF_ROI_INSTANTIATE_REAL_LOOPS(MatchLoops);

}  // namespace tf_roi::cpu
