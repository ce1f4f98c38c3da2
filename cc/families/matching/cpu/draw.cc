// Each task keeps the best entrants of a run of anchors, and an image's draw is the best of those.
#include "cc/families/matching/draw.h"

#include <algorithm>
#include <vector>

#include "cc/cpu/runtime/thread_pool.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cpu {
namespace {

class Shortlist {
 public:
  explicit Shortlist(size_t places) : places_(places) {}

  // Once the list has been cut, few are good enough to join it.
  void Offer(Entrant entrant) {
    if (!(entrant < cutoff_)) return;
    entrants_.push_back(entrant);
    if (entrants_.size() > 2 * places_) Cut();
  }

  void Absorb(const Shortlist& other) {
    for (const Entrant entrant : other.entrants_) Offer(entrant);
  }

  Entrants Sorted() {
    if (entrants_.size() > places_) Cut();
    std::sort(entrants_.begin(), entrants_.end());
    return {entrants_.data(), static_cast<int64_t>(entrants_.size())};
  }

 private:
  void Cut() {
    std::nth_element(entrants_.begin(), entrants_.begin() + places_, entrants_.end());
    cutoff_ = entrants_[places_];
    entrants_.resize(places_);
  }

  size_t places_;
  Entrant cutoff_{UINT32_MAX, UINT32_MAX};
  std::vector<Entrant> entrants_;
};

struct Shortlists {
  Shortlist objects;
  Shortlist background;
};

Shortlists Enter(const DrawProblem& problem, int64_t image, int64_t begin, int64_t end) {
  const Lottery lottery(problem.seed, image);
  const IndexArray states = problem.states;
  const int64_t first = image * problem.anchors;
  Shortlists lists{Shortlist(problem.most_objects), Shortlist(problem.count)};
  for (int64_t anchor = begin; anchor < end; ++anchor) {
    const int64_t state = states[first + anchor];
    if (state == kBackground) {
      lists.background.Offer(lottery.Enter(anchor, false));
    } else if (state > kBackground) {
      lists.objects.Offer(lottery.Enter(anchor, true));
    }
  }
  return lists;
}

Status Run(Pass, const DrawProblem& problem, const ThreadPool& pool) {
  constexpr double kAnchorCost = 30, kSlotCost = 300;
  if (problem.images == 0) return {};
  const int workers = pool.WorkersFor(kAnchorCost * problem.images * problem.anchors);
  const int64_t runs = CeilDiv<int64_t>(workers, problem.images);  // Of each image.
  std::vector<Shortlists> lists(problem.images * runs, {Shortlist(0), Shortlist(0)});
  ParallelFor(pool, workers, lists.size(), [&](int64_t task) {
    const int64_t run = task % runs;
    lists[task] = Enter(problem, task / runs, run * problem.anchors / runs,
                        (run + 1) * problem.anchors / runs);
  });
  const int writers = pool.WorkersFor(kSlotCost * problem.images * problem.count);
  ParallelFor(pool, writers, problem.images, [&](int64_t image) {
    Shortlists& all = lists[image * runs];
    for (int64_t task = image * runs + 1; task < (image + 1) * runs; ++task) {
      all.objects.Absorb(lists[task].objects);
      all.background.Absorb(lists[task].background);
    }
    const Entrants objects = all.objects.Sorted(), background = all.background.Sorted();
    for (int slot = 0; slot < problem.count; ++slot) {
      problem.WriteSlot(image, slot, objects, background);
    }
  });
  return {};
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
