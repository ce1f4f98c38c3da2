#include "cc/families/assignment/cpu/solver_loops.h"

#include "cc/families/assignment/cpu/cost_lines.h"

namespace tf_roi::cpu {
namespace {

constexpr int kSumLanes = kFullLanes<double>;

template <typename Real>
TF_ROI_INLINE Full<double> LoadAsDoubles(const Real* from) {
  const auto values = LoadBits<Vector<Real, kSumLanes>>(from);
  // GCC splits the generic form into two narrower conversions.
#ifdef __AVX512F__
  if constexpr (sizeof(Real) == 4) return _mm512_maskz_cvtps_pd(-1, values);
#elif defined(__AVX2__)
  if constexpr (sizeof(Real) == 4) return _mm256_cvtps_pd(values);
#endif
  return __builtin_convertvector(values, Full<double>);
}

// Shortens some targets' distances by a leg's paths, and returns the least. A target that has been
// reached has the distance NaN, which loses every comparison.
template <typename Real>
TF_ROI_INLINE double Relax(Leg leg, const Real* costs, const double* prices, double* distances,
                           Range targets) {
  constexpr int kVectors = 2;  // Each has its own minimum, so they do not wait for each other.
  Full<double> least[kVectors] = {Splat(kForbidden), Splat(kForbidden)};
  for (int first = targets.begin; first < targets.end; first += kVectors * kSumLanes) {
    TF_ROI_UNROLL
    for (int i = 0; i < kVectors; ++i) {
      const int at = first + i * kSumLanes;
      const Full<double> tried = leg.DistanceTo(LoadAsDoubles(costs + at), LoadFull(prices + at));
      const Full<double> distance = Min(LoadFull(distances + at), tried);
      StoreBits(distance, distances + at);
      least[i] = Min(least[i], distance);
    }
  }
  return SmallestLane<double>(Min(least[0], least[1]));
}

template <typename Real>
class Solver {
 public:
  Solver(const AssignmentProblem& problem, int64_t number, const SolverTables<Real>& tables)
      : reader_(problem),
        sides_(problem.SidesOf(number)),
        width_(PadTable(sides_.targets)),
        tables_(tables) {}

  // Sets the owners, from the lines and the cheapest targets.
  void Solve() {
    for (int at = 0; at < width_; at += kSumLanes) {
      StoreBits(Full<double>{}, tables_.prices + at);
      StoreBits(FullIndices<double>{} + kNobody, tables_.owners + at);
    }
    int waiting = 0;
    for (int seeker = 0; seeker < sides_.seekers; ++seeker) {
      const int target = tables_.cheapest[seeker];
      if (!reader_.Allows(Line(seeker)[target])) continue;
      int64_t& owner = tables_.owners[target];
      if (owner == kNobody) {
        owner = seeker;
      } else {
        tables_.waiting[waiting++] = seeker;
      }
    }
    for (int i = 0; i < waiting; ++i) RunSearch(tables_.waiting[i]);
  }

 private:
  TF_ROI_INLINE const Real* Line(int seeker) const {
    return tables_.lines + int64_t{seeker} * width_;
  }

  void RunSearch(int start) {
    for (int at = 0; at < width_; at += kSumLanes) {
      StoreBits(Splat(kForbidden), tables_.distances + at);
    }
    const auto pays = [&](int owner, int target) TF_ROI_INLINE_LAMBDA {
      return Line(owner)[target] + tables_.prices[target];
    };
    Search search(start, reader_.max_cost());
    Nearest end{};
    int legs = 0, legs_before_end = 0;
    for (bool goes_on = true; goes_on;) {
      tables_.legs[legs++] = search.leg();
      const Nearest nearest = Step(search.leg());
      goes_on = search.Reach(nearest, pays);
      if (goes_on) tables_.distances[nearest.target] = __builtin_nan("");
      if (search.end() == nearest.target) {
        end = nearest;
        legs_before_end = legs;
      }
    }
    MoveOwners(end, legs_before_end);
    for (int i = 1; i < legs; ++i) {
      const Leg& leg = tables_.legs[i];
      tables_.prices[leg.via] = search.RaisedPrice(tables_.prices[leg.via], leg.distance);
    }
  }

  // Relaxes a run of targets at a time, and then looks only at the runs with the least distance.
  TF_ROI_INLINE Nearest Step(Leg leg) {
    constexpr int kRun = 256;
    const Real* costs = Line(leg.seeker);
    double least = kForbidden;
    Range nearest{};
    for (int first = 0; first < width_; first += kRun) {
      const Range run{first, Min(first + kRun, width_)};
      const double own = Relax(leg, costs, tables_.prices, tables_.distances, run);
      nearest.begin = own < least ? run.begin : nearest.begin;
      nearest.end = own <= least ? run.end : nearest.end;
      least = Min(least, own);
    }
    return FindNearest(least, nearest);
  }

  TF_ROI_INLINE Nearest FindNearest(double distance, Range targets) const {
    Nearest nearest{distance, kNobody, kNobody};
    for (int at = targets.begin; at < targets.end; at += kSumLanes) {
      const unsigned lanes = LanesEqual<double>(LoadFull(tables_.distances + at), Splat(distance));
      if (lanes == 0) continue;
      const auto owners = LoadBits<FullIndices<double>>(tables_.owners + at);
      if (const unsigned free = lanes & LaneBits(owners == kNobody)) {
        return {distance, at + __builtin_ctz(free), kNobody};
      }
      if (nearest.target != kNobody) continue;
      nearest.target = at + __builtin_ctz(lanes);
      nearest.owner = static_cast<int>(tables_.owners[nearest.target]);
    }
    return nearest;
  }

  // Walks back from `end`, and works out again which leg gave each target its distance. That costs
  // less than storing it in every step.
  void MoveOwners(Nearest end, int legs) {
    for (int i = legs - 1; i >= 0 && end.target != kNobody; --i) {
      const Leg& leg = tables_.legs[i];
      const double cost = Line(leg.seeker)[end.target];
      if (leg.DistanceTo(cost, tables_.prices[end.target]) != end.distance) continue;
      tables_.owners[end.target] = leg.seeker;
      end = {leg.distance, leg.via, leg.seeker};
    }
  }

  const CostReader<Real> reader_;
  const Sides sides_;
  const int width_;
  const SolverTables<Real> tables_;
};

template <typename Real>
void Solve(const AssignmentProblem& problem, int64_t number, const SolverTables<Real>& tables) {
  LineWriter<Real>(problem, number, tables).WriteAll();
  Solver<Real>(problem, number, tables).Solve();
  const Sides sides = problem.SidesOf(number);
  for (int at = 0; at < sides.targets; at += kSumLanes) {
    const auto owners = LoadBits<FullIndices<double>>(tables.owners + at);
    ForEachBit(LaneBits(owners != kNobody), [&](int lane) TF_ROI_INLINE_LAMBDA {
      problem.WritePair(number, sides, static_cast<int>(tables.owners[at + lane]), at + lane);
    });
  }
}

}  // namespace

template <typename Real>
template <Isa>
SolverLoops<Real> SolverLoops<Real>::For() {
  return {Solve<Real>};
}

TF_ROI_INSTANTIATE_REAL_LOOPS(SolverLoops);

}  // namespace tf_roi::cpu
