// Drawing a training batch from the matches, for every device. Each anchor gets a lot from a keyed
// hash, and the highest lots win. The stock form computes the same hash.
#ifndef TF_ROI_CC_FAMILIES_MATCHING_DRAW_H_
#define TF_ROI_CC_FAMILIES_MATCHING_DRAW_H_

#include "cc/core/candidate.h"
#include "cc/core/dtype.h"
#include "cc/families/matching/problem.h"

namespace tf_roi {

using Entrant = Candidate<float>;

// The lots of one image.
class Lottery {
 public:
  TF_ROI_INLINE Lottery(IndexArray seed, uint64_t image) {
    const uint64_t first = Reduced(seed[0]), second = Reduced(seed[1]);
    uint64_t key = (first * 48'271 + image * 69'621 + second * 16'807) % kPrime;
    start_ = key % (1 << 29);  // Small enough that the first square fits.
    const auto next_key = [&](uint64_t constant) {
      return key = Scramble(key, {first + constant, second + image, constant});
    };
    keys_ = {next_key(1'013'904'223), next_key(1'541'459'225), next_key(1'359'893'119)};
  }

  // Sorting these puts objects before background, and within each the highest lots first.
  TF_ROI_INLINE Entrant Enter(uint32_t anchor, bool is_object) const {
    const auto lot = static_cast<int32_t>(Scramble(start_ + anchor, keys_));
    return {anchor, KeyOf(static_cast<float>(lot)) | uint32_t{!is_object} << 31};
  }

 private:
  struct Keys {
    uint64_t first, second, third;
  };
  static constexpr int64_t kPrime = 2'147'483'647;

  static TF_ROI_INLINE uint64_t Reduced(int64_t seed) { return (seed % kPrime + kPrime) % kPrime; }

  // With one prime this would be a polynomial, whose values at neighbours are related.
  static TF_ROI_INLINE uint64_t Scramble(uint64_t value, const Keys& keys) {
    value = (value * value + keys.first) % kPrime;
    value = (value * value + keys.second) % 1'779'033'703;
    return (value * value + keys.third) % 2'038'074'743;
  }

  uint64_t start_;
  Keys keys_;
};

// An image's sorted entrants of one kind, or at least the first `count` of them.
struct Entrants {
  const Entrant* best;
  int64_t size;
};

struct DrawProblem {
  int count;
  int most_objects;
  int64_t images;
  int64_t anchors;
  IndexArray states;
  IndexArray seed;
  int64_t* drawn_indices;
  int64_t* drawn_states;
  int64_t* drawn_counts;

  TF_ROI_INLINE void WriteSlot(int64_t image, int slot, Entrants objects,
                               Entrants background) const {
    const int64_t object_count = Min<int64_t>(objects.size, most_objects);
    const int64_t total = Min<int64_t>(object_count + background.size, count);
    const int64_t at = image * count + slot;
    if (slot == 0) drawn_counts[image] = total;
    if (slot < object_count) {
      drawn_indices[at] = objects.best[slot].index, drawn_states[at] = kObject;
    } else if (slot < total) {
      drawn_indices[at] = background.best[slot - object_count].index;
      drawn_states[at] = kBackground;
    } else {
      drawn_indices[at] = 0, drawn_states[at] = kIgnored;
    }
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_MATCHING_DRAW_H_
