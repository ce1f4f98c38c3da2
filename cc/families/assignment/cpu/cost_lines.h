// Copies one problem's costs into a line for each seeker, and finds each one's cheapest target on
// the way. The rules of simd.h apply.
#ifndef TF_ROI_CC_FAMILIES_ASSIGNMENT_CPU_COST_LINES_H_
#define TF_ROI_CC_FAMILIES_ASSIGNMENT_CPU_COST_LINES_H_

#include "cc/cpu/simd/lanes.h"
#include "cc/cpu/simd/square.h"
#include "cc/families/assignment/cpu/solver_loops.h"

namespace tf_roi::cpu {
namespace {

template <typename Real>
class LineWriter {
 public:
  LineWriter(const AssignmentProblem& problem, int64_t number, const SolverTables<Real>& tables)
      : reader_(problem),
        sides_(problem.SidesOf(number)),
        given_(problem.CostsOf<Real>(number)),
        columns_(problem.columns),
        size_(problem.rows * problem.columns),
        width_(PadTable(sides_.targets)),
        lines_(tables.lines),
        cheapest_(tables.cheapest) {}

  // The lines' padding is forbidden.
  TF_ROI_INLINE void WriteAll() const {
    if (sides_.columns_seek) {
      for (int first = 0; first < sides_.seekers; first += kLanes) WriteColumns(first);
    } else {
      for (int seeker = 0; seeker < sides_.seekers; ++seeker) WriteRow(seeker);
    }
  }

 private:
  static constexpr int kLanes = kFullLanes<Real>;

  // For each lane, its least cost, and the first vector or square that had it.
  struct Least {
    Full<Real> costs = Splat(kInfinity<Real>);
    FullIndices<Real> starts{};

    TF_ROI_INLINE void Offer(Full<Real> others, int start) {
      starts = others < costs ? FullIndices<Real>{} + start : starts;
      costs = Min(costs, others);
    }
  };

  TF_ROI_INLINE Real* Line(int seeker) const { return lines_ + int64_t{seeker} * width_; }

  // The lanes past a row's end hold other costs.
  TF_ROI_INLINE Full<Real> ReadAt(int row, int column) const {
    return reader_.Read(LoadFirst(given_, row * columns_ + column, size_));
  }

  TF_ROI_INLINE void WriteRow(int seeker) const {
    Least least;
    for (int at = 0; at < width_; at += kLanes) {
      const Full<Real> costs =
          LaneNumbers<Real>() < sides_.targets - at ? ReadAt(seeker, at) : Splat(kInfinity<Real>);
      least.Offer(costs, at);
      StoreBits(costs, Line(seeker) + at);
    }
    const Full<Real> smallest = Splat(SmallestLane<Real>(least.costs));
    int cheapest = kNobody;
    ForEachBit(LanesEqual<Real>(least.costs, smallest), [&](int lane) TF_ROI_INLINE_LAMBDA {
      cheapest = Min(cheapest, static_cast<int>(least.starts[lane]) + lane);
    });
    cheapest_[seeker] = cheapest;
  }

  TF_ROI_INLINE void ReadSquare(int row, int column, Full<Real> (&square)[kLanes]) const {
    const int64_t end = (row + kLanes - 1) * columns_ + column + kLanes;
    if (row + kLanes > sides_.targets || end > size_) {
      TF_ROI_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        square[i] = row + i < sides_.targets ? ReadAt(row + i, column) : Splat(kInfinity<Real>);
      }
      return;
    }
    TF_ROI_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      const Real* costs = given_ + (row + i) * columns_ + column;
      // For a later square of these rows. The processor does not foresee a walk down the columns.
      __builtin_prefetch(costs + 128 / sizeof(Real), 0, /*locality=*/2);
      square[i] = reader_.Read(LoadFull(costs));
    }
  }

  // For the seekers from `first` on that fill one vector.
  TF_ROI_INLINE void WriteColumns(int first) const {
    Least least;
    for (int at = 0; at < width_; at += kLanes) {
      Full<Real> square[kLanes], smallest = Splat(kInfinity<Real>);
      ReadSquare(at, first, square);
      TF_ROI_UNROLL
      for (int i = 0; i < kLanes; ++i) smallest = Min(smallest, square[i]);
      least.Offer(smallest, at);
      TransposeSquare(square);
      TF_ROI_UNROLL
      for (int i = 0; i < kLanes; ++i) StoreBits(square[i], Line(first + i) + at);
    }
    for (int lane = 0; lane < Min(kLanes, sides_.seekers - first); ++lane) {
      const int start = static_cast<int>(least.starts[lane]);
      const Full<Real> costs = LoadFull(Line(first + lane) + start);
      cheapest_[first + lane] =
          start + __builtin_ctz(LanesEqual<Real>(costs, Splat<Real>(least.costs[lane])));
    }
  }

  const CostReader<Real> reader_;
  const Sides sides_;
  const Real* const given_;
  const int64_t columns_;
  const int64_t size_;
  const int width_;
  Real* const lines_;
  int* const cheapest_;
};

}  // namespace
}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ASSIGNMENT_CPU_COST_LINES_H_
