// What is judged: boxes of any kind, or masks. A reader serves one side of a batch. What it reads
// has a Size, and two of them have an Intersection.
#ifndef TF_ROI_CC_FAMILIES_SCORING_CPU_READERS_H_
#define TF_ROI_CC_FAMILIES_SCORING_CPU_READERS_H_

#include <algorithm>
#include <vector>

#include "cc/core/figures.h"
#include "cc/core/padded_boxes.h"
#include "cc/core/run_lengths.h"
#include "cc/families/scoring/problem.h"

namespace tf_roi::cpu {

template <typename Figure>
class BoxReader {
 public:
  using Item = Figure;

  Status Open(const JudgeProblem& problem, const Objects& objects) {
    format_ = problem.format;
    objects_ = objects;
    return {};
  }

  Status Read(int64_t image, int64_t row, Figure* box) const {
    const double* numbers = objects_.boxes + (image * objects_.rows + row) * format_.columns();
    if constexpr (kIsUpright<Figure>) {
      *box = ReadBySize(numbers);
    } else {
      *box = ReadFigure<Figure>(format_, numbers);
    }
    if (IsUsable(*box)) return {};
    return NotFinite(numbers, format_.columns(), objects_.name, "'s boxes[", image, ", ", row, "]");
  }

 private:
  // From a corner and a size, as COCO states a box. An IoU then has pycocotools' last bit too,
  // which decides when it equals a threshold.
  Box<double> ReadBySize(const double* numbers) const {
    const Interval<double> a = ToInterval(format_.encoding, numbers[0], numbers[2]);
    const Interval<double> b = ToInterval(format_.encoding, numbers[1], numbers[3]);
    Box<double> box = BoxFromCorners(a.low, b.low, a.low + a.size, b.low + b.size);
    if (IsUsable(box)) box.area = AtLeastZero(a.size) * AtLeastZero(b.size);
    return box;
  }

  BoxFormat format_;
  Objects objects_;
};

struct Mask {
  RunBounds bounds;
  int64_t area = 0;
};

inline double Size(const Mask& mask) { return static_cast<double>(mask.area); }

inline double Intersection(const Mask& a, const Mask& b) {
  if (a.bounds.empty() || b.bounds.empty()) return 0;
  // The first run of one that ends after the other begins.
  const auto start_of = [](const RunBounds& own, const RunBounds& other) {
    return (std::upper_bound(own.begin(), own.end(), other[0]) - own.begin()) / 2 * 2;
  };
  int64_t shared = 0;
  size_t i = start_of(a.bounds, b.bounds), j = start_of(b.bounds, a.bounds);
  while (i < a.bounds.size() && j < b.bounds.size()) {
    const int64_t a_end = a.bounds[i + 1], b_end = b.bounds[j + 1];
    shared += AtLeastZero(Min(a_end, b_end) - Max(a.bounds[i], b.bounds[j]));
    i += 2 * (a_end <= b_end);
    j += 2 * (b_end <= a_end);
  }
  return static_cast<double>(shared);
}

class MaskReader {
 public:
  using Item = Mask;

  Status Open(const JudgeProblem& problem, const Objects& objects) {
    objects_ = objects;
    starts_.assign(1, 0);
    for (int64_t at = 0; at < problem.images * objects.rows; ++at) {
      const int64_t length = objects.lengths[at];
      if (length < 0 || length > objects.text_size - starts_.back()) {
        return Error(Status::kBadData, "the lengths of ", objects.name, "'s masks exceed its text");
      }
      starts_.push_back(starts_.back() + length);
    }
    return {};
  }

  Status Read(int64_t image, int64_t row, Mask* mask) const {
    const int64_t at = image * objects_.rows + row;
    const int64_t pixels =
        run_lengths::Read(objects_.text + starts_[at], objects_.lengths[at], &mask->bounds);
    if (pixels < 0 || pixels != objects_.pixels[image]) {
      return Error(Status::kBadData, objects_.name, "'s masks[", image, "][", row,
                   "] has counts that are not the run lengths of its size");
    }
    mask->area = 0;
    for (size_t i = 0; i < mask->bounds.size(); i += 2) {
      mask->area += mask->bounds[i + 1] - mask->bounds[i];
    }
    return {};
  }

 private:
  Objects objects_;
  std::vector<int64_t> starts_;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_SCORING_CPU_READERS_H_
