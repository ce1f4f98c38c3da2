// One image's candidates, best first.
//
// Suppression usually stops after a few of them, so little is done ahead of need. A first scan
// takes only the best scores, and the rest get a second if they are reached. What a scan finds goes
// into buckets by score, and a bucket is sorted when its turn comes.
#ifndef TF_ROI_CC_FAMILIES_SUPPRESSION_CPU_RANKING_H_
#define TF_ROI_CC_FAMILIES_SUPPRESSION_CPU_RANKING_H_

#include <algorithm>
#include <functional>
#include <vector>

#include "cc/cpu/runtime/thread_pool.h"
#include "cc/families/suppression/cpu/suppression_loops.h"
#include "cc/families/suppression/problem.h"

namespace tf_roi::cpu {

template <typename Real>
class Ranking {
 public:
  // `workers` is how many threads this image may use.
  Ranking(const SuppressionProblem& problem, const SuppressionImage<Real>& image,
          const ThreadPool& pool, int workers)
      : image_(image),
        pool_(pool),
        workers_(workers),
        size_(image.rows() * problem.classes),
        row_size_(problem.best_class_only ? Max(problem.classes, 1) : 1),
        left_(problem.max_candidates) {
    const Real threshold = image.score_threshold();
    const Real cut = EstimateCut(Min<int64_t>(16 * problem.max_detections, 2 * int64_t{left_}));
    const bool is_cut = Passes(cut, threshold);
    if (is_cut) ranges_.push_back({threshold, cut});
    ranges_.push_back({is_cut ? cut : threshold, INFINITY});
  }

  // False at the end. Candidates that are to be dropped do not come out.
  template <typename Figure>
  bool Next(Candidate<Real>* candidate, Figure* box, int64_t* label) {
    while (left_ > 0 && (next_ < sorted_ || SortMore())) {
      *candidate = candidates_[next_++];
      *box = image_.template BoxOf<Figure>(candidate->index);
      *label = image_.LabelOf(candidate->index);
      if (IsUsable(*box) && *label >= 0) return left_--;
    }
    return false;
  }

 private:
  using Candidates = std::vector<Candidate<Real>>;

  // From a sample, a score that at least about `wanted` others exceed. NaN if that is most of them.
  Real EstimateCut(int64_t wanted) const {
    constexpr int kSamples = 1024, kLeastRank = 16, kWorthSampling = 1 << 17;
    const int64_t rank = size_ < kWorthSampling ? kSamples : kLeastRank + wanted * kSamples / size_;
    if (rank > kSamples / 4) return NAN;
    Real sample[kSamples];
    for (uint32_t i = 0; i < kSamples; ++i) {
      // Steps of the golden ratio, which no count of classes is in tune with.
      const Real score = image_.scores()[uint64_t{i * 0x9e3779b9u} * size_ >> 32];
      sample[i] = score == score ? score : -INFINITY;
    }
    std::partial_sort(sample, sample + rank + 1, sample + kSamples, std::greater());
    return sample[rank];
  }

  // A list from each task, which together are in the order of the indices.
  std::vector<Candidates> Scan(ScoreRange<Real> range) const {
    const auto scan = ActiveLoops<SuppressionLoops<Real>>().scan;
    const int workers = Min(workers_, pool_.WorkersFor(size_));
    const int64_t rows = size_ / row_size_, tasks = workers == 1 ? 1 : 8 * workers;
    const Real* scores = image_.scores();
    std::vector<Candidates> parts(tasks);
    ParallelFor(pool_, workers, tasks, [&](int64_t task) {
      uint32_t found[kScanBatch];
      Candidates part;
      for (int64_t row = rows * task / tasks, end = rows * (task + 1) / tasks; row < end;
           row += kScanBatch) {
        const Range batch{static_cast<int>(row), static_cast<int>(Min(row + kScanBatch, end))};
        const int count = scan(scores, batch, row_size_, range, found);
        part.resize(part.size() + count);
        std::transform(found, found + count, part.end() - count, [scores](uint32_t index) {
          return Candidate<Real>{index, KeyOf(scores[index])};
        });
      }
      parts[task] = std::move(part);
    });
    return parts;
  }

  // A counting sort by the high bits in which the keys differ.
  void FillBuckets(const std::vector<Candidates>& parts) {
    constexpr size_t kMaxBuckets = 1 << 15;
    ScoreKey<Real> least = -1, most = 0;
    size_t count = 0;
    for (const Candidates& part : parts) {
      count += part.size();
      for (const auto& one : part) least = Min(least, one.key), most = Max(most, one.key);
    }
    candidates_.resize(count);
    bucket_ends_.clear();
    next_ = sorted_ = bucket_ = 0;
    if (count == 0) return;
    int shift = 0;
    while ((most - least) >> shift > Min(count, kMaxBuckets)) ++shift;
    bucket_ends_.resize(((most - least) >> shift) + 2);
    for (const Candidates& part : parts) {
      for (const auto& one : part) ++bucket_ends_[((one.key - least) >> shift) + 1];
    }
    for (size_t i = 1; i < bucket_ends_.size(); ++i) bucket_ends_[i] += bucket_ends_[i - 1];
    for (const Candidates& part : parts) {
      for (const auto& one : part) candidates_[bucket_ends_[(one.key - least) >> shift]++] = one;
    }
  }

  bool SortMore() {
    constexpr size_t kAhead = 32;
    while (sorted_ == candidates_.size()) {
      if (ranges_.empty()) return false;
      FillBuckets(Scan(ranges_.back()));
      ranges_.pop_back();
    }
    while (sorted_ < Min(next_ + kAhead, candidates_.size())) {
      const auto first = candidates_.begin() + sorted_;
      const auto end = candidates_.begin() + (sorted_ = bucket_ends_[bucket_++]);
      if (!std::is_sorted(first, end)) std::sort(first, end);
    }
    for (size_t i = next_; i < Min(next_ + kAhead, sorted_); ++i)
      __builtin_prefetch(image_.NumbersOf(candidates_[i].index));
    return true;
  }

  const SuppressionImage<Real>& image_;
  const ThreadPool& pool_;
  const int workers_;
  const int size_;
  const int row_size_;  // The scores of which only the best counts.
  int left_;
  std::vector<ScoreRange<Real>> ranges_;  // Still to be scanned, from the back.
  Candidates candidates_;
  std::vector<uint32_t> bucket_ends_;
  size_t bucket_ = 0, next_ = 0, sorted_ = 0;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_SUPPRESSION_CPU_RANKING_H_
