// Each class's precision at every recall, from its detections in the order of their scores.
#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <vector>

#include "cc/core/candidate.h"
#include "cc/cpu/runtime/thread_pool.h"
#include "cc/families/scoring/problem.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cpu {
namespace {

using Detection = Candidate<double>;

// Of one class, in one range and at one threshold.
class Curve {
 public:
  Curve(const CurvesProblem& problem, int64_t number, int64_t total)
      : problem_(problem),
        total_(total),
        precisions_(problem.precisions + number * (kRecallSteps + 1)),
        recalls_(problem.recalls + number * problem.limit_count) {
    std::fill_n(precisions_, kRecallSteps + 1, total > 0 ? 0 : -1);
    std::fill_n(recalls_, problem.limit_count, total > 0 ? 0 : -1);
  }

  void AddFalseAlarm() { ++false_alarms_; }

  // `common` are the false alarms so far that this curve was not told of.
  void AddHit(int64_t rank, int64_t common) {
    if (total_ <= 0) return;
    const double hits = static_cast<double>(++hits_), recall = hits / total_;
    // The steps are rounded as COCO's are, so that one which a recall just reaches is the same.
    while (step_ < kRecallSteps && (step_ + 1) * (1.0 / kRecallSteps) <= recall) ++step_;
    precisions_[step_] = Max(precisions_[step_], hits / (hits_ + false_alarms_ + common));
    for (int64_t i = 0; i < problem_.limit_count; ++i) recalls_[i] += rank < problem_.limits[i];
  }

  // A recall has the best precision of any that is as high.
  void Finish() {
    if (total_ <= 0) return;
    for (int step = kRecallSteps; step > 0; --step) {
      precisions_[step - 1] = Max(precisions_[step - 1], precisions_[step]);
    }
    for (int64_t i = 0; i < problem_.limit_count; ++i) recalls_[i] /= total_;
  }

 private:
  const CurvesProblem& problem_;
  const int64_t total_;
  double* const precisions_;
  double* const recalls_;  // Counts of hits, until it is finished.
  int64_t hits_ = 0, false_alarms_ = 0;
  int step_ = 0;
};

void DrawCurves(const CurvesProblem& problem, int64_t number,
                const std::vector<Detection>& sorted) {
  constexpr size_t kAhead = 16;
  const int64_t ranges = problem.range_count, thresholds = problem.threshold_count;
  const uint32_t all = AllThresholds(problem.threshold_count);
  const auto judgement_of = [&](size_t i) {
    return Judgement<const uint32_t>::At(problem.judgements, sorted[i].index, ranges);
  };
  std::vector<Curve> curves;
  for (int64_t i = number * ranges * thresholds; i < (number + 1) * ranges * thresholds; ++i) {
    curves.emplace_back(problem, i, problem.totals[i / thresholds]);
  }
  // Most detections are false alarms at every threshold. Those are counted once for each range.
  std::vector<int64_t> common(ranges);
  for (size_t i = 0; i < sorted.size(); ++i) {
    __builtin_prefetch(judgement_of(Min(i + kAhead, sorted.size() - 1)).words);
    const Judgement<const uint32_t> judgement = judgement_of(i);
    for (int64_t range = 0; range < ranges; ++range) {
      Curve* own = curves.data() + range * thresholds;
      const uint32_t false_alarms = judgement.false_alarms(range) & all;
      const bool is_common = false_alarms == all;
      common[range] += is_common;
      for (uint32_t bits = false_alarms * !is_common; bits; bits &= bits - 1) {
        own[__builtin_ctz(bits)].AddFalseAlarm();
      }
      for (uint32_t bits = judgement.hits(range) & all; bits; bits &= bits - 1) {
        own[__builtin_ctz(bits)].AddHit(judgement.rank(), common[range]);
      }
    }
  }
  for (Curve& curve : curves) curve.Finish();
}

// A stable radix sort, on the bits in which the keys differ. Scores from float32 have few of those.
void SortByScore(std::vector<Detection>& detections) {
  constexpr int kBits = 9, kDigits = 1 << kBits;
  uint64_t differing = 0;
  for (const Detection& one : detections) differing |= one.key ^ detections[0].key;
  std::vector<Detection> sorted(detections.size());
  while (differing) {
    const int shift = __builtin_ctzll(differing);
    const auto digit_of = [shift](const Detection& one) { return (one.key >> shift) % kDigits; };
    uint32_t starts[kDigits + 1] = {};
    for (const Detection& one : detections) ++starts[digit_of(one) + 1];
    std::partial_sum(starts, starts + kDigits, starts);
    for (const Detection& one : detections) sorted[starts[digit_of(one)]++] = one;
    detections.swap(sorted);
    differing &= ~(uint64_t{kDigits - 1} << shift);
  }
}

// The detections of each class, in their order. Those of other labels are left out.
std::vector<std::vector<uint32_t>> SplitByClass(const CurvesProblem& problem) {
  std::vector<std::vector<uint32_t>> of_class(problem.class_count);
  std::unordered_map<int64_t, std::vector<uint32_t>*> of_label;
  for (int64_t i = 0; i < problem.class_count; ++i) of_label[problem.classes[i]] = &of_class[i];
  for (uint32_t i = 0; i < problem.detections; ++i) {
    const auto found = of_label.find(problem.labels[i]);
    if (found != of_label.end()) found->second->push_back(i);
  }
  return of_class;
}

Status Run(Pass, const CurvesProblem& problem, const ThreadPool& pool) {
  constexpr double kCostOfDetection = 100, kCostOfClass = 1e4;
  const std::vector<std::vector<uint32_t>> of_class = SplitByClass(problem);
  const int workers =
      pool.WorkersFor(kCostOfDetection * problem.detections + kCostOfClass * problem.class_count);
  ParallelFor(pool, workers, problem.class_count, [&](int64_t number) {
    std::vector<Detection> detections(of_class[number].size());
    std::transform(of_class[number].begin(), of_class[number].end(), detections.begin(),
                   [&](uint32_t index) { return Detection{index, KeyOf(problem.scores[index])}; });
    SortByScore(detections);
    DrawCurves(problem, number, detections);
  });
  return {};
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
