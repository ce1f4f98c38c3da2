// The rules of the solver. Every device and the stock form follow them, and so break ties alike.
//
// It is the method of shortest augmenting paths. First, each seeker asks for its first cheapest
// target, and the first to ask gets it. Each seeker that lost then runs Dijkstra's search for a
// free target. A path leads from a seeker to a target, on to that target's owner, and so on. When
// the search ends, each seeker on the best path moves on to the next target.
//
// A target's price is added to its costs. Prices rise so that no owner would gain by moving, which
// gives the search lengths that are not negative. A free target's price is 0.
//
// A search that finds no free target within `max_cost` ends at the owner that is best left out,
// which may be the seeker that started it. So a forbidden pair needs no large stand-in cost, whose
// rounding would swallow the others.
#ifndef TF_ROI_CC_FAMILIES_ASSIGNMENT_SEARCH_H_
#define TF_ROI_CC_FAMILIES_ASSIGNMENT_SEARCH_H_

#include "cc/families/assignment/problem.h"

namespace tf_roi {

constexpr int kNobody = INT32_MAX;  // No seeker, or no target.
constexpr double kForbidden = __builtin_inf();

// Turns what the caller gave into costs to minimise, which are summed in float64.
template <typename Real>
class CostReader {
 public:
  TF_ROI_INLINE explicit CostReader(const AssignmentProblem& problem)
      : factor_(problem.maximize ? -kScale : kScale) {
    const Real most = static_cast<Real>(problem.max_cost);
    max_cost_ = IsFinite(most) ? Read(most) : most * factor_;
  }

  // `given` may be a vector.
  template <typename Value>
  TF_ROI_INLINE Value Read(Value given) const {
    const Value zero{}, size = Max(given, -given);
    const Value cost = size < zero + kSmallest ? zero : given * factor_;
    const Value forbidden = zero + static_cast<Real>(kForbidden);
    return size < forbidden ? cost : forbidden;
  }

  TF_ROI_INLINE double max_cost() const { return max_cost_; }

  // Whether a seeker with this cheapest cost can have any target.
  TF_ROI_INLINE bool Allows(double cost) const { return cost < kForbidden && cost <= max_cost_; }

 private:
  // No sum may overflow. None may be subnormal either, since only a CPU takes those for 0.
  static constexpr Real kScale = sizeof(Real) == 8 ? 0x1p-32 : 1;
  static constexpr Real kSmallest = sizeof(Real) == 8 ? 0x1p-900 : 0x1p-126;

  Real factor_;
  double max_cost_;
};

// The target that a search takes next: of the nearest, the first free one, or else the first.
struct Nearest {
  double distance;
  int target;
  int owner;
};

// The paths that go on from one seeker. Of two legs that give a target one distance, the later
// counts.
struct Leg {
  int seeker;
  int via;          // The target that it owns, unless the search began with it.
  double distance;  // Of that target.
  double offset;    // How much the total would rise if the path ended by leaving this seeker out.

  // For one target, or a vector of them.
  template <typename Value>
  TF_ROI_INLINE Value DistanceTo(Value cost, Value price) const {
    return cost + price + offset;
  }
};

// One search, apart from its tables of each target.
class Search {
 public:
  TF_ROI_INLINE Search(int start, double max_cost)
      : max_cost_(max_cost), leg_{start, kNobody, 0, 0} {}

  TF_ROI_INLINE const Leg& leg() const { return leg_; }

  // The last target of the best path so far.
  TF_ROI_INLINE int end() const { return end_; }

  // Says whether the search goes on, with a new leg. `pays(owner, target)` is that pair's cost plus
  // its price.
  template <typename Pays>
  TF_ROI_INLINE bool Reach(Nearest nearest, Pays&& pays) {
    const auto [distance, target, owner] = nearest;
    if (!(distance < kForbidden && distance <= least_offset_ + max_cost_)) return false;
    radius_ = distance;
    if (owner == kNobody) {
      end_ = target;
      return false;
    }
    leg_ = {owner, target, distance, distance - pays(owner, target)};
    if (leg_.offset < least_offset_) {
      least_offset_ = leg_.offset;
      end_ = target;
    }
    return true;
  }

  // Once it has ended: the new price of a target that it went through.
  TF_ROI_INLINE double RaisedPrice(double price, double distance) const {
    return price + (radius_ - distance);
  }

 private:
  const double max_cost_;
  Leg leg_;
  double least_offset_ = 0;
  int end_ = kNobody;
  double radius_ = 0;  // The distance of the last target that was reached.
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_ASSIGNMENT_SEARCH_H_
