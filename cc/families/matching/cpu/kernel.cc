#include "cc/operator/kernel.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/runtime/thread_pool.h"
#include "cc/families/matching/cpu/match_loops.h"

namespace tf_roi::cpu {
namespace {

// A task is a run of anchors, for a few images that share them. For keep_best, each notes where
// every box did best in it, so that a second pass visits only those anchors.
template <typename Figure, typename Real = RealOf<Figure>>
class Matcher {
 public:
  Matcher(const MatchProblem& problem, const ThreadPool& pool) : problem_(problem), pool_(pool) {}

  Status Run() {
    constexpr double kCostOfAnchor = kIsUpright<Figure> ? 8 : 100;
    const int64_t images = problem_.boxes.images, anchors = problem_.anchors.rows;
    TF_ROI_RETURN_IF_ERROR(problem_.anchors.CheckCounts("anchors_per_image"));
    TF_ROI_RETURN_IF_ERROR(problem_.boxes.CheckCounts("boxes_per_image"));
    if (images == 0 || anchors == 0) return {};
    TF_ROI_RETURN_IF_ERROR(ReadBoxes());
    if (!kIsUpright<Figure>) ReadAnchors();
    const int workers = pool_.WorkersFor(anchors * (images * kCostOfAnchor + groups_.size()));
    const int64_t in_team = problem_.shares_anchors && !problem_.anchors.counts.data ? kTeam : 1;
    const int64_t teams = CeilDiv(images, in_team);
    const int64_t wanted = workers == 1 ? 1 : CeilDiv<int64_t>(16 * workers, teams);
    run_length_ = CeilDiv(anchors, wanted * kAnchorBlock) * kAnchorBlock;
    runs_ = CeilDiv(anchors, run_length_);
    if (problem_.keep_best) best_.resize(groups_.size() * kGroup * runs_);
    for (const IndexBuffer& result : {problem_.indices, problem_.states}) {
      AdviseHugePages(result.data, images * anchors * result.element_bytes());
    }
    // The coarse levels come last and meet the most boxes, so they start first.
    ParallelFor(pool_, workers, teams * runs_, [&](int64_t task) {
      const int64_t first = task % teams * in_team;
      Match(first, static_cast<int>(Min(in_team, images - first)), runs_ - 1 - task / teams);
    });
    if (has_bad_anchor_) return ExplainBadAnchor();
    if (problem_.keep_best) KeepBest();
    return {};
  }

 private:
  static constexpr int kGroup = BoxGroup<Real>::kCount;
  static constexpr int kTeam = 8;  // The images of a task.

  Status ReadBoxes() {
    const PaddedBoxes& boxes = problem_.boxes;
    if (!kIsUpright<Figure>) box_figures_.resize(boxes.images * boxes.rows);
    for (int64_t image = 0; image < boxes.images; ++image) {
      first_group_.push_back(groups_.size());
      for (int row = 0, count = 0; row < boxes.RealRows(image); ++row) {
        const Real* numbers = boxes.Row<Real>(image, row);
        const Figure box = ReadFigure<Figure>(problem_.format, numbers);
        if (!IsUsable(box))
          return NotFinite(numbers, boxes.columns, "boxes[", image, ", ", row, "]");
        if (box.area == 0) continue;
        if (!kIsUpright<Figure>) box_figures_[image * boxes.rows + row] = box;
        if (count % kGroup == 0) groups_.emplace_back();
        groups_.back().boxes.Set(count % kGroup, box);
        groups_.back().depths.Set(count % kGroup, DepthOf(box));
        groups_.back().rows[count++ % kGroup] = row;
      }
    }
    first_group_.push_back(groups_.size());
    return {};
  }

  void ReadAnchors() {
    constexpr double kCostOfFigure = 100;
    const int64_t count = FirstAnchor(problem_.anchors.images - 1) + problem_.anchors.rows;
    anchor_figures_.resize(count);
    hulls_.resize(4 * count);
    depths_.resize(count);
    ParallelRuns(pool_, count, kCostOfFigure, [&](int64_t at, int64_t end) {
      for (; at < end; ++at) {
        const Figure& own = anchor_figures_[at] =
            ReadFigure<Figure>(problem_.format, problem_.anchors.Row<Real>(0, at));
        const Real edges[] = {IsUsable(own) ? own.x1 : own.area, own.y1, own.x2, own.y2};
        std::copy_n(edges, 4, &hulls_[4 * at]);
        depths_[at] = DepthOf(own);
      }
    });
  }

  int64_t FirstAnchor(int64_t image) const {
    return problem_.shares_anchors ? 0 : image * problem_.anchors.rows;
  }

  int GroupCount(int64_t image) const {
    return static_cast<int>(first_group_[image + 1] - first_group_[image]);
  }

  BestInRun<Real>* BestIn(int64_t image, int64_t run) {
    return best_.data() + (first_group_[image] * runs_ + run * GroupCount(image)) * kGroup;
  }

  // Without the padding.
  AnchorRun<Real> RunOf(int64_t image, int64_t run) const {
    const int64_t first = run * run_length_;
    const int64_t count = Clamp<int64_t>(problem_.anchors.RealRows(image) - first, 0, run_length_);
    if (kIsUpright<Figure>) return {problem_.format, problem_.Anchor<Real>(image, first), count};
    const int64_t at = FirstAnchor(image) + first;
    return {BoxFormat{}, &hulls_[4 * at], count, &depths_[at]};
  }

  ImageOfRun<Real> ImageOf(int64_t image, int64_t run) {
    const int64_t at = image * problem_.anchors.rows + run * run_length_;
    FigureIou<Real> figure_iou;
    if constexpr (!kIsUpright<Figure>) {
      figure_iou = figure_iou.Between(&anchor_figures_[FirstAnchor(image) + run * run_length_],
                                      box_figures_.data() + image * problem_.boxes.rows);
    }
    return {groups_.data() + first_group_[image],
            GroupCount(image),
            problem_.Thresholds<Real>(GroupCount(image) > 0),
            problem_.keep_best ? BestIn(image, run) : nullptr,
            problem_.indices.From(at),
            problem_.states.From(at),
            static_cast<Real*>(problem_.ious) + at,
            figure_iou};
  }

  void Match(int64_t first_image, int image_count, int64_t number) {
    const AnchorRun<Real> run = RunOf(first_image, number);
    ImageOfRun<Real> images[kTeam];
    for (int i = 0; i < image_count; ++i) images[i] = ImageOf(first_image + i, number);
    if (!loops_.match(run, images, image_count)) has_bad_anchor_ = true;
    // With padding, an image is alone in its task.
    const int64_t rows = Min(run_length_, problem_.anchors.rows - number * run_length_);
    for (int64_t at = run.count; at < rows; ++at) {
      images[0].indices.Set(at, 0);
      images[0].states.Set(at, kIgnored);
      images[0].ious[at] = 0;
    }
  }

  void KeepBest() {
    double visits = 0;
    for (int64_t image = 0; image < problem_.boxes.images; ++image) {
      for (int64_t box = 0; box < int64_t{GroupCount(image)} * kGroup; ++box) {
        Real highest = 0;
        for (int64_t run = 0; run < runs_; ++run)
          highest = Max(highest, BestIn(image, run)[box].iou);
        for (int64_t run = 0; run < runs_; ++run) {
          BestInRun<Real>& own = BestIn(image, run)[box];
          if (own.iou < highest) own = {};
          visits += own.end - own.begin;
        }
      }
    }
    ParallelFor(pool_, pool_.WorkersFor(2 * visits), problem_.boxes.images * runs_,
                [&](int64_t task) {
                  const int64_t image = task / runs_;
                  const AnchorRun<Real> run = RunOf(image, task % runs_);
                  const ImageOfRun<Real> own = ImageOf(image, task % runs_);
                  for (int box = 0; box < own.group_count * kGroup; ++box) {
                    if (own.best[box].iou > 0) loops_.promote(run, own, box);
                  }
                });
  }

  Status ExplainBadAnchor() const {
    for (int64_t image = 0; image < problem_.anchors.images; ++image) {
      for (int64_t row = 0; row < problem_.anchors.RealRows(image); ++row) {
        const Real* numbers = problem_.Anchor<Real>(image, row);
        if (IsUsable(ReadFigure<Figure>(problem_.format, numbers))) continue;
        const int columns = problem_.anchors.columns;
        return problem_.shares_anchors
                   ? NotFinite(numbers, columns, "anchors[", row, "]")
                   : NotFinite(numbers, columns, "anchors[", image, ", ", row, "]");
      }
    }
    return Error(Status::kInternal, "the anchors changed while they were matched");
  }

  const MatchProblem& problem_;
  const ThreadPool& pool_;
  const MatchLoops<Real> loops_ = ActiveLoops<MatchLoops<Real>>();
  std::vector<BoxGroup<Real>> groups_;
  std::vector<int64_t> first_group_;  // Of each image, and then their number.
  std::vector<BestInRun<Real>> best_;
  std::vector<Figure> anchor_figures_, box_figures_;  // Empty for upright boxes.
  std::vector<Real> hulls_;                           // Of those anchors, as xyxy.
  std::vector<Depth<Real>> depths_;
  int64_t run_length_ = 0, runs_ = 0;
  std::atomic<bool> has_bad_anchor_{false};
};

Status Run(Pass, const MatchProblem& problem, const ThreadPool& pool) {
  return DispatchFigure(problem.is_float64, problem.format, [&](auto figure) {
    return Matcher<decltype(figure)>(problem, pool).Run();
  });
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
