// Solves one problem on one thread, with a vector pass over the targets for each step of a search.
#ifndef TF_ROI_CC_FAMILIES_ASSIGNMENT_CPU_SOLVER_LOOPS_H_
#define TF_ROI_CC_FAMILIES_ASSIGNMENT_CPU_SOLVER_LOOPS_H_

#include "cc/cpu/runtime/isa.h"
#include "cc/families/assignment/search.h"

namespace tf_roi::cpu {

// Every table is padded to whole pairs of vectors, so that few loops have a tail.
TF_ROI_INLINE int PadTable(int length) { return CeilDiv(length, 16) * 16; }

// A thread's scratch.
template <typename Real>
struct SolverTables {
  Real* lines;  // [seekers, targets], the costs.

  // For each seeker.
  int* cheapest;
  int* waiting;
  Leg* legs;

  // For each target.
  double* prices;
  double* distances;
  int64_t* owners;  // As wide as a distance, so that their vectors have the same lanes.
};

template <typename Real>
struct SolverLoops {
  // Writes the pairs of one problem, which has seekers.
  void (*solve)(const AssignmentProblem& problem, int64_t number, const SolverTables<Real>& tables);

  template <Isa>
  static SolverLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ASSIGNMENT_CPU_SOLVER_LOOPS_H_
