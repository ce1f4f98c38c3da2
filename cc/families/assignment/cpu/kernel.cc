// Each problem goes to one thread.
#include "cc/operator/kernel.h"

#include <cstring>
#include <vector>

#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/runtime/thread_pool.h"
#include "cc/families/assignment/cpu/solver_loops.h"

namespace tf_roi::cpu {
namespace {

// Owns a thread's tables, which have room for any problem up to the size `most`.
template <typename Real>
class TableMemory {
 public:
  explicit TableMemory(Sides most) {
    const int64_t seekers = PadTable(most.seekers), targets = PadTable(most.targets);
    Allocate(seekers * targets, &tables_.lines);
    Allocate(seekers, &tables_.cheapest);
    Allocate(seekers, &tables_.waiting);
    Allocate(seekers, &tables_.legs);
    Allocate(targets, &tables_.prices);
    Allocate(targets, &tables_.distances);
    Allocate(targets, &tables_.owners);
  }

  const SolverTables<Real>& tables() const { return tables_; }

 private:
  template <typename T>
  void Allocate(int64_t count, T** table) {
    *table = reinterpret_cast<T*>(buffers_.emplace_back(count * sizeof(T)).get());
  }

  std::vector<Scratch<char>> buffers_;
  SolverTables<Real> tables_;
};

void ClearResults(IndexBuffer results, int64_t number, int64_t length) {
  if (length == 0) return;
  std::memset(results.From(number * length).data, -1, length * results.element_bytes());
}

template <typename Real>
void SolveAll(const AssignmentProblem& problem, const ThreadPool& pool) {
  constexpr double kPassesOverCosts = 8;  // Typically.
  Sides most{};
  double work = 0;
  for (int64_t number = 0; number < problem.problems; ++number) {
    const Sides sides = problem.SidesOf(number);
    most.seekers = Max(most.seekers, sides.seekers);
    most.targets = Max(most.targets, sides.targets);
    work += kPassesOverCosts * sides.seekers * sides.targets;
  }
  const auto solve = ActiveLoops<SolverLoops<Real>>().solve;
  RunWorkers(pool, pool.WorkersFor(work), problem.problems, [&](TaskQueue& queue) {
    const TableMemory<Real> memory(most);
    for (int64_t number; queue.Pop(&number);) {
      ClearResults(problem.column_of_row, number, problem.rows);
      ClearResults(problem.row_of_column, number, problem.columns);
      if (problem.SidesOf(number).seekers > 0) solve(problem, number, memory.tables());
    }
  });
}

Status Run(Pass, const AssignmentProblem& problem, const ThreadPool& pool) {
  (problem.is_float64 ? SolveAll<double> : SolveAll<float>)(problem, pool);
  return {};
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
