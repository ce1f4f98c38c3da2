// COCO's average precision, in two steps on the host. Each batch's detections are judged against
// its true objects. The judgements of all batches then give each class's curves.
#ifndef TF_ROI_CC_FAMILIES_SCORING_PROBLEM_H_
#define TF_ROI_CC_FAMILIES_SCORING_PROBLEM_H_

#include "cc/core/box_format.h"

namespace tf_roi {

constexpr int kMaxThresholds = 32;  // Each has a bit in a word.
constexpr int kRecallSteps = 100;

// What became of one detection, in words of 32 bits. The first is its place among those of its
// image and class, or -1 if it takes no part. Two follow for each range of areas: the thresholds at
// which it is a hit, and those at which it is a false alarm. At the others it is ignored.
template <typename Word>
struct Judgement {
  Word* words;

  static int64_t WordsFor(int64_t ranges) { return 1 + 2 * ranges; }
  static Judgement At(Word* all, int64_t detection, int64_t ranges) {
    return {all + detection * WordsFor(ranges)};
  }

  Word& rank() const { return words[0]; }
  Word& hits(int64_t range) const { return words[1 + 2 * range]; }
  Word& false_alarms(int64_t range) const { return words[2 + 2 * range]; }
};

inline uint32_t AllThresholds(int count) {
  return static_cast<uint32_t>((uint64_t{1} << count) - 1);
}

// The detections or the true objects of a batch, [B, rows]. A negative label marks padding.
struct Objects {
  const char* name;
  int64_t rows;
  const double* boxes;
  const int64_t* labels;
  // With masks, their texts one after the other, and the length of each.
  const uint8_t* text = nullptr;
  int64_t text_size = 0;
  const int64_t* lengths = nullptr;
  const int64_t* pixels = nullptr;  // Of each image.
};

struct AreaRange {
  double low, high;

  bool Holds(double area) const { return (low <= area) & (area <= high); }
};

struct JudgeProblem {
  BoxFormat format;
  bool has_masks;
  int64_t max_per_class;
  int64_t images;
  Objects found;
  Objects truth;
  const double* scores;
  const bool* is_crowd;
  const double* areas;  // Of the true objects. NaN stands for that of its box or mask.
  int threshold_count;
  const double* thresholds;
  int64_t range_count;
  const AreaRange* ranges;

  uint32_t* judgements;
  bool* is_counted;     // For each true object and range.
  int64_t* most_alike;  // For each image, the most true objects of one class, crowds aside.
};

struct CurvesProblem {
  int64_t class_count;
  const int64_t* classes;  // Their labels.
  const int64_t* totals;   // The counted objects of each class in each range.
  int64_t detections;
  const int64_t* labels;
  const double* scores;
  const uint32_t* judgements;
  int threshold_count;
  int64_t range_count;
  int64_t limit_count;
  const int64_t* limits;  // On a detection's rank.

  // [classes, ranges, thresholds], and then each recall or each limit. -1 where the total is 0.
  double* precisions;
  double* recalls;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_SCORING_PROBLEM_H_
