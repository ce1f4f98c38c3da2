#include "cc/operator/kernel.h"

#include <queue>
#include <unordered_map>

#include "cc/families/suppression/cpu/kept_boxes.h"
#include "cc/families/suppression/cpu/ranking.h"
#include "cc/families/suppression/merging.h"

namespace tf_roi::cpu {
namespace {

// What one image has kept of each label.
template <typename Boxes>
class ByLabel {
 public:
  struct Kept {
    int count = 0;
    Boxes boxes;
  };

  // A reference lasts until the next call.
  Kept& operator[](int64_t label) {
    constexpr int64_t kSmall = 2048;
    if (label >= kSmall) return large_[label];
    if (label >= static_cast<int64_t>(small_.size())) small_.resize(Min(2 * label + 1, kSmall));
    return small_[label];
  }

 private:
  std::vector<Kept> small_;
  std::unordered_map<int64_t, Kept> large_;
};

// These three return the number of detections that they wrote.
template <typename Figure, typename Real = RealOf<Figure>>
int SuppressHard(const SuppressionProblem& problem, const SuppressionImage<Real>& image,
                 Ranking<Real>& ranking) {
  const SuppressionLoops<Real> loops = ActiveLoops<SuppressionLoops<Real>>();
  const Rivalry<Real> rivalry{problem.divisor, image.iou_threshold()};
  ByLabel<KeptBoxes<Figure>> by_label;
  KeptBoxes<Figure> of_all;
  Candidate<Real> candidate;
  Figure box;
  int64_t label;
  int count = 0;
  while (count < problem.max_detections && ranking.Next(&candidate, &box, &label)) {
    auto& own = by_label[label];
    KeptBoxes<Figure>& rivals = problem.across_classes ? of_all : own.boxes;
    if (own.count >= problem.max_per_class || rivals.Suppress(loops, box, rivalry)) continue;
    if (rivalry.threshold < 1) rivals.Add(loops, box);
    ++own.count;
    image.WriteDetection(count++, candidate.index, image.scores()[candidate.index]);
  }
  return count;
}

// A score can only fall. So a candidate meets the newly kept boxes only when it would be next.
template <typename Figure, typename Real = RealOf<Figure>>
int SuppressSoft(const SuppressionProblem& problem, const SuppressionImage<Real>& image,
                 Ranking<Real>& ranking) {
  struct Waiting {
    Candidate<Real> rank;
    Figure box;
    int64_t label;
    Real score;
    size_t met;  // Of the kept boxes of its group.

    bool operator<(const Waiting& other) const { return other.rank < rank; }
  };
  const Decay<Real> decay(problem.soft_sigma);
  std::priority_queue<Waiting> waiting;
  const auto admit_next = [&] {
    Waiting next{};
    if (!ranking.Next(&next.rank, &next.box, &next.label)) return;
    next.score = image.scores()[next.rank.index];
    next.met = -1;
    waiting.push(next);
  };
  ByLabel<std::vector<Figure>> by_label;
  std::vector<Figure> of_all;
  int count = 0;
  for (admit_next(); count < problem.max_detections && !waiting.empty();) {
    Waiting best = waiting.top();
    waiting.pop();
    if (best.met == size_t(-1)) best.met = 0, admit_next();
    auto& own = by_label[best.label];
    if (own.count >= problem.max_per_class) continue;
    std::vector<Figure>& group = problem.across_classes ? of_all : own.boxes;
    for (; best.met < group.size(); ++best.met) {
      if (!Meet(best.box, group[best.met])) continue;
      const Real overlap = IntersectionOver(problem.divisor, best.box, group[best.met]);
      best.score = decay(best.score, overlap);
    }
    if (KeyOf(best.score) == best.rank.key) {
      ++own.count;
      group.push_back(best.box);
      image.WriteDetection(count++, best.rank.index, best.score);
    } else if (Passes(best.score, image.score_threshold())) {
      best.rank.key = KeyOf(best.score);
      waiting.push(best);
    }
  }
  return count;
}

// It goes on when the result is full, since later candidates may still join a group.
template <typename Figure, typename Real = RealOf<Figure>>
int SuppressIntoGroups(const SuppressionProblem& problem, const SuppressionImage<Real>& image,
                       Ranking<Real>& ranking) {
  struct Leaders {
    KeptBoxes<Figure> boxes;
    std::vector<int> slots;
  };
  const SuppressionLoops<Real> loops = ActiveLoops<SuppressionLoops<Real>>();
  const Rivalry<Real> rivalry{problem.divisor, image.iou_threshold()};
  const IndexBuffer groups = image.groups();
  for (int64_t row = 0; row < problem.boxes.rows; ++row) groups.Set(row, -1);
  ByLabel<Leaders> by_label;
  Candidate<Real> candidate;
  Figure box;
  int64_t label;
  int count = 0;
  while (ranking.Next(&candidate, &box, &label)) {
    Leaders& rivals = by_label[problem.across_classes ? 0 : label].boxes;
    if (const int first = rivals.boxes.FirstSuppressor(loops, box, rivalry);
        first != kNoSuppressor) {
      groups.Set(candidate.index, rivals.slots[first]);
    } else if (count < problem.max_detections) {
      rivals.boxes.Add(loops, box);
      rivals.slots.push_back(count);
      groups.Set(candidate.index, count);
      image.WriteDetection(count++, candidate.index, image.scores()[candidate.index]);
    }
  }
  return count;
}

template <typename Members, typename Real>
void MergeGroups(BoxFormat format, const SuppressionImage<Real>& image) {
  const int axes = format.axes(), rows = image.rows(), count = image.count();
  const IndexBuffer groups = image.groups();
  std::vector<Members> members(int64_t{count} * axes);
  for (int row = 0; row < rows; ++row) {
    const int slot = static_cast<int>(groups[row]);
    if (slot < 0 || image.RowIn(slot) == row) continue;
    for (int axis = 0; axis < axes; ++axis) {
      Members& own = members[slot * axes + axis];
      own = own.With(Members::Of(format, Member<Real>::At(image, format, row, axis)));
    }
  }
  for (int slot = 0; slot < count; ++slot) {
    for (int axis = 0; axis < axes; ++axis) {
      const Member<Real> kept = Member<Real>::At(image, format, image.RowIn(slot), axis);
      members[slot * axes + axis].MergeInto(format, kept, image.BoxIn(slot) + axis);
    }
  }
}

template <typename Figure, typename Real = RealOf<Figure>>
Status SuppressAll(const SuppressionProblem& problem, const ThreadPool& pool) {
  if (const SuppressionImage<Real> any(problem, 0); !any.HasGoodThresholds()) {
    const Real iou = any.iou_threshold();
    return iou >= 0 && iou <= 1
               ? Error(Status::kBadData, "score_threshold is nan, but must be a number")
               : Error(Status::kBadData, problem.threshold_name(), " is ", iou,
                       ", but must be from 0 to 1");
  }
  TF_ROI_RETURN_IF_ERROR(problem.boxes.CheckCounts("boxes_per_image"));
  constexpr double kCostOfCandidate = 1200;
  const int64_t images = problem.boxes.images;
  const double scores = static_cast<double>(problem.boxes.rows) * problem.classes;
  const double visits = problem.merges() ? scores : Min(scores, 4.0 * problem.max_detections);
  const auto suppress = problem.merges()         ? SuppressIntoGroups<Figure>
                        : problem.soft_sigma > 0 ? SuppressSoft<Figure>
                                                 : SuppressHard<Figure>;
  const int workers = pool.WorkersFor(images * (scores + kCostOfCandidate * visits));
  ParallelFor(pool, workers, images, [&](int64_t number) {
    const SuppressionImage<Real> image(problem, number);
    Ranking<Real> ranking(problem, image, pool,
                          static_cast<int>(CeilDiv<int64_t>(workers, images)));
    const int count = suppress(problem, image, ranking);
    for (int slot = count; slot < problem.max_detections; ++slot) image.WritePadding(slot);
    image.WriteCount(count);
    if (problem.merge == Merge::kUnion) MergeGroups<UnionOfMembers<Real>>(problem.format, image);
    if (problem.merge == Merge::kMean) MergeGroups<MeanOfMembers<Real>>(problem.format, image);
  });
  return {};
}

Status Run(Pass, const SuppressionProblem& problem, const ThreadPool& pool) {
  return DispatchFigure(problem.is_float64, problem.format,
                        [&](auto figure) { return SuppressAll<decltype(figure)>(problem, pool); });
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
