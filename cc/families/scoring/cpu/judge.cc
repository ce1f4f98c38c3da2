// Pairs each image's detections with its true objects, at every threshold and for every range.
#include <algorithm>
#include <vector>

#include "cc/core/candidate.h"
#include "cc/cpu/runtime/thread_pool.h"
#include "cc/families/scoring/cpu/readers.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cpu {
namespace {

// One thread's work.
template <typename Reader>
class Judge {
 public:
  Judge(const JudgeProblem& problem, const Reader& found, const Reader& truth)
      : problem_(problem), found_reader_(found), truth_reader_(truth) {
    // As in COCO, so that rounding cannot keep an exact match from a threshold of 1.
    constexpr double kHighest = 1 - 1e-10;
    for (int i = 0; i < problem.threshold_count; ++i) {
      thresholds_[i] = Min(problem.thresholds[i], kHighest);
      lowest_ = Min(lowest_, thresholds_[i]);
    }
  }

  Status Run(int64_t image) {
    TF_ROI_RETURN_IF_ERROR(ReadTruth(image));
    TF_ROI_RETURN_IF_ERROR(SortDetections(image));
    const Entry* last = nullptr;
    Range rivals{0, 0};  // The true objects of the detection's class.
    int64_t rank = 0;
    for (const Entry& entry : detections_) {
      if (!last || last->label != entry.label) {
        rivals = RivalsOf(entry.label, rivals.end);
        rank = 0;
      }
      last = &entry;
      TF_ROI_RETURN_IF_ERROR(found_reader_.Read(image, entry.order.index, &detection_));
      if (rank == problem_.max_per_class) continue;
      const Judgement<uint32_t> judgement = JudgementOf(image, entry.order.index);
      judgement.rank() = static_cast<uint32_t>(rank++);
      FindNear(rivals);
      for (int64_t range = 0; range < problem_.range_count; ++range) Decide(range, judgement);
    }
    return {};
  }

 private:
  using Item = typename Reader::Item;

  struct Entry {
    int64_t label;
    Candidate<double> order;  // Its index is the row.

    bool operator<(const Entry& other) const {
      return label != other.label ? label < other.label : order < other.order;
    }
  };

  struct Truth {
    Item item;
    bool is_crowd;
    const bool* is_counted;  // In each range.
  };

  struct Near {
    int truth;
    double overlap;
    uint32_t reaches;  // A bit for each threshold.

    // The better comes first: the higher overlap, and then the later row.
    bool operator<(const Near& other) const {
      return overlap != other.overlap ? overlap > other.overlap : truth > other.truth;
    }
  };

  Judgement<uint32_t> JudgementOf(int64_t image, int64_t row) const {
    return Judgement<uint32_t>::At(problem_.judgements, image * problem_.found.rows + row,
                                   problem_.range_count);
  }

  Status ReadTruth(int64_t image) {
    const int64_t rows = problem_.truth.rows, first = image * rows, ranges = problem_.range_count;
    std::fill_n(problem_.is_counted + first * ranges, rows * ranges, false);
    true_entries_.clear();
    for (uint32_t row = 0; row < rows; ++row) {
      const int64_t label = problem_.truth.labels[first + row];
      if (label >= 0) true_entries_.push_back({label, {row, 0}});
    }
    std::sort(true_entries_.begin(), true_entries_.end());
    truths_.resize(Max(truths_.size(), true_entries_.size()));
    taken_.assign(true_entries_.size() * ranges, 0);
    int64_t alike = 0, most_alike = 0;
    for (size_t i = 0; i < true_entries_.size(); ++i) {
      const int64_t row = true_entries_[i].order.index;
      Truth& truth = truths_[i];
      TF_ROI_RETURN_IF_ERROR(truth_reader_.Read(image, row, &truth.item));
      const double stated = problem_.areas[first + row];
      const double area = stated == stated ? stated : Size(truth.item);
      bool* is_counted = problem_.is_counted + (first + row) * ranges;
      truth.is_crowd = problem_.is_crowd[first + row];
      truth.is_counted = is_counted;
      for (int64_t range = 0; range < ranges; ++range) {
        is_counted[range] = !truth.is_crowd && problem_.ranges[range].Holds(area);
      }
      if (i > 0 && true_entries_[i - 1].label != true_entries_[i].label) alike = 0;
      alike += !truth.is_crowd;
      most_alike = Max(most_alike, alike);
    }
    problem_.most_alike[image] = most_alike;
    return {};
  }

  Status SortDetections(int64_t image) {
    const int64_t rows = problem_.found.rows, first = image * rows;
    std::fill(JudgementOf(image, 0).words, JudgementOf(image, rows).words, 0);
    detections_.clear();
    for (uint32_t row = 0; row < rows; ++row) {
      JudgementOf(image, row).rank() = -1;
      const int64_t label = problem_.found.labels[first + row];
      const double score = problem_.scores[first + row];
      if (label < 0) continue;
      if (score != score) {
        return Error(Status::kBadData, problem_.found.name, "'s scores[", image, ", ", row,
                     "] is nan, but must be a number");
      }
      detections_.push_back({label, {row, KeyOf(score)}});
    }
    std::sort(detections_.begin(), detections_.end());
    return {};
  }

  // None lies before `from`.
  Range RivalsOf(int64_t label, int from) const {
    const int count = static_cast<int>(true_entries_.size());
    while (from < count && true_entries_[from].label < label) ++from;
    int end = from;
    while (end < count && true_entries_[end].label == label) ++end;
    return {from, end};
  }

  // Those that reach the lowest threshold, which are few, best first.
  void FindNear(Range rivals) {
    near_.clear();
    const double size = Size(detection_);
    for (int i = rivals.begin; i < rivals.end; ++i) {
      const Truth& truth = truths_[i];
      const double shared = Intersection(detection_, truth.item);
      const double whole =
          truth.is_crowd ? size : SizeOf(Divisor::kUnion, shared, size, Size(truth.item));
      const double overlap = Ratio(shared, whole);
      if (!(overlap >= lowest_)) continue;
      uint32_t reaches = 0;
      for (int bit = 0; bit < problem_.threshold_count; ++bit) {
        reaches |= uint32_t{overlap >= thresholds_[bit]} << bit;
      }
      near_.push_back({i, overlap, reaches});
    }
    if (near_.size() > 1) std::sort(near_.begin(), near_.end());
  }

  // At each threshold that is `open`, takes the best free object among those that count, or among
  // those that do not. Returns the thresholds at which there was none.
  uint32_t Take(int64_t range, bool counted, uint32_t open) {
    for (const Near& near : near_) {
      const Truth& truth = truths_[near.truth];
      uint32_t& taken = taken_[near.truth * problem_.range_count + range];
      const uint32_t won = truth.is_counted[range] == counted ? open & near.reaches & ~taken : 0;
      open &= ~won;
      taken |= truth.is_crowd ? 0 : won;
    }
    return open;
  }

  void Decide(int64_t range, Judgement<uint32_t> judgement) {
    const uint32_t all = AllThresholds(problem_.threshold_count);
    const uint32_t missed = Take(range, /*counted=*/true, all);
    const uint32_t unmatched = Take(range, /*counted=*/false, missed);
    judgement.hits(range) = all & ~missed;
    judgement.false_alarms(range) = unmatched * problem_.ranges[range].Holds(Size(detection_));
  }

  const JudgeProblem& problem_;
  const Reader &found_reader_, &truth_reader_;
  double thresholds_[kMaxThresholds];
  double lowest_ = 1;
  std::vector<Entry> detections_, true_entries_;  // By class.
  std::vector<Truth> truths_;                     // In the order of their entries.
  std::vector<uint32_t> taken_;  // For each of those and each range, a bit for each threshold.
  Item detection_;
  std::vector<Near> near_;
};

template <typename Reader>
Status JudgeAll(const JudgeProblem& problem, const ThreadPool& pool) {
  constexpr double kCostOfRow = 800, kCostOfCharacter = 20;
  Reader found, truth;
  TF_ROI_RETURN_IF_ERROR(found.Open(problem, problem.found));
  TF_ROI_RETURN_IF_ERROR(truth.Open(problem, problem.truth));
  const double work = kCostOfRow * problem.images * (problem.found.rows + problem.truth.rows) +
                      kCostOfCharacter * problem.found.text_size;
  std::vector<Status> outcomes(problem.images);
  RunWorkers(pool, pool.WorkersFor(work), problem.images, [&](TaskQueue& queue) {
    Judge<Reader> judge(problem, found, truth);
    for (int64_t image; queue.Pop(&image);) outcomes[image] = judge.Run(image);
  });
  for (const Status& outcome : outcomes) TF_ROI_RETURN_IF_ERROR(outcome);
  return {};
}

Status Run(Pass, const JudgeProblem& problem, const ThreadPool& pool) {
  if (problem.has_masks) return JudgeAll<MaskReader>(problem, pool);
  switch (problem.format.kind) {
    case BoxFormat::kRotated:
      return JudgeAll<BoxReader<Rotated<double>>>(problem, pool);
    case BoxFormat::kVolume:
      return JudgeAll<BoxReader<Cuboid<double>>>(problem, pool);
    default:
      return JudgeAll<BoxReader<Box<double>>>(problem, pool);
  }
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
