// One launch, with a block for each problem. A thread keeps the tables of every kThreads-th target,
// and every thread follows the whole search, so a step has one barrier.
#include "cc/cuda/runtime/warp.h"
#include "cc/families/assignment/search.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarp;

// In the workspace. Each has `width` places for each problem.
struct Tables {
  int64_t width;
  double* prices;
  double* distances;  // Of the current search, as are the next two.
  int* previous;      // The `via` of the leg that gave the distance.
  bool* is_reached;
  int* owners;
  int* wanted;  // For each seeker, the target that it asked for. Later kNobody, unless it waits.

  TF_ROI_DEVICE Tables Of(int64_t problem) const {
    const int64_t at = problem * width;
    return {width,           prices + at, distances + at, previous + at,
            is_reached + at, owners + at, wanted + at};
  }
};

TF_ROI_DEVICE Nearest Nearer(Nearest a, Nearest b) {
  const bool a_is_free = a.owner == kNobody, b_is_free = b.owner == kNobody;
  const bool wins_tie = a_is_free != b_is_free ? a_is_free : a.target < b.target;
  return (a.distance == b.distance ? wins_tie : a.distance < b.distance) ? a : b;
}

TF_ROI_DEVICE Nearest Nothing() { return {kForbidden, kNobody, kNobody}; }

template <typename Real>
class BlockSolver {
 public:
  TF_ROI_DEVICE BlockSolver(const AssignmentProblem& problem, const Tables& tables, Sides sides)
      : reader_(problem),
        tables_(tables.Of(blockIdx.x)),
        sides_(sides),
        costs_(problem.CostsOf<Real>(blockIdx.x)),
        seeker_stride_(sides.columns_seek ? 1 : static_cast<int>(problem.columns)),
        target_stride_(sides.columns_seek ? static_cast<int>(problem.columns) : 1) {}

  // Returns each target's owner.
  TF_ROI_DEVICE const int* Solve() {
    for (int target = threadIdx.x; target < sides_.targets; target += kThreads) {
      tables_.prices[target] = 0;
      tables_.owners[target] = kNobody;
    }
    __syncthreads();
    AskForCheapest();
    __syncthreads();
    for (int seeker = threadIdx.x; seeker < sides_.seekers; seeker += kThreads) {
      const int target = tables_.wanted[seeker];
      if (target != kNobody && tables_.owners[target] == seeker) tables_.wanted[seeker] = kNobody;
    }
    __syncthreads();
    for (int seeker = 0; seeker < sides_.seekers; ++seeker) {
      if (tables_.wanted[seeker] != kNobody) RunSearch(seeker);
    }
    return tables_.owners;
  }

 private:
  TF_ROI_DEVICE double Cost(int seeker, int target) const {
    return reader_.Read(__ldg(costs_ + seeker * seeker_stride_ + target * target_stride_));
  }

  // A warp for each seeker. Where those are columns, the warps read the same cache lines.
  TF_ROI_DEVICE void AskForCheapest() const {
    const int lane = threadIdx.x % kWarp;
    for (int seeker = threadIdx.x / kWarp; seeker < sides_.seekers; seeker += kWarps) {
      Nearest cheapest = Nothing();
      for (int target = lane; target < sides_.targets; target += kWarp) {
        const double cost = Cost(seeker, target);
        if (cost < cheapest.distance) cheapest = {cost, target, kNobody};
      }
      cheapest = OverLanes(cheapest, Nearer);
      if (lane > 0) continue;
      const bool asks = reader_.Allows(cheapest.distance);
      tables_.wanted[seeker] = asks ? cheapest.target : kNobody;
      if (asks) atomicMin(tables_.owners + cheapest.target, seeker);
    }
  }

  // Shortens the distances of this thread's targets, and returns the nearest of them.
  TF_ROI_DEVICE Nearest Relax(const Leg& leg) const {
    Nearest nearest = Nothing();
    for (int target = threadIdx.x; target < sides_.targets; target += kThreads) {
      if (target == leg.via) tables_.is_reached[target] = true;
      if (tables_.is_reached[target]) continue;
      double distance = leg.DistanceTo(Cost(leg.seeker, target), tables_.prices[target]);
      if (distance <= tables_.distances[target]) {
        tables_.distances[target] = distance;
        tables_.previous[target] = leg.via;
      } else {
        distance = tables_.distances[target];
      }
      nearest = Nearer(nearest, {distance, target, tables_.owners[target]});
    }
    return nearest;
  }

  // The steps take turns with two buffers, since a fast warp may be one step ahead of a slow one.
  TF_ROI_DEVICE Nearest OverBlock(Nearest own, int step) const {
    __shared__ Nearest buffers[2][kWarps];
    Nearest* of_warps = buffers[step % 2];
    own = OverLanes(own, Nearer);
    if (threadIdx.x % kWarp == 0) of_warps[threadIdx.x / kWarp] = own;
    __syncthreads();
    return OverLanes<kWarps>(of_warps[threadIdx.x % kWarps], Nearer);
  }

  TF_ROI_DEVICE void MoveOwners(int start, int end) const {
    for (int target = end; target != kNobody; target = tables_.previous[target]) {
      const int via = tables_.previous[target];
      tables_.owners[target] = via == kNobody ? start : tables_.owners[via];
    }
  }

  TF_ROI_DEVICE void RunSearch(int start) const {
    for (int target = threadIdx.x; target < sides_.targets; target += kThreads) {
      tables_.distances[target] = kForbidden;
      tables_.is_reached[target] = false;
    }
    const auto pays = [&](int owner, int target) {
      return Cost(owner, target) + tables_.prices[target];
    };
    Search search(start, reader_.max_cost());
    for (int step = 0; search.Reach(OverBlock(Relax(search.leg()), step), pays); ++step) {
    }
    for (int target = threadIdx.x; target < sides_.targets; target += kThreads) {
      if (!tables_.is_reached[target]) continue;
      tables_.prices[target] =
          search.RaisedPrice(tables_.prices[target], tables_.distances[target]);
    }
    if (threadIdx.x == 0) MoveOwners(start, search.end());
    __syncthreads();
  }

  const CostReader<Real> reader_;
  const Tables tables_;
  const Sides sides_;
  const Real* const costs_;
  const int seeker_stride_;
  const int target_stride_;
};

TF_ROI_DEVICE void ClearResults(IndexBuffer results, int64_t length) {
  for (int64_t at = threadIdx.x; at < length; at += kThreads) {
    results.Set(blockIdx.x * length + at, -1);
  }
}

template <typename Real>
__global__ void __launch_bounds__(kThreads, 1)
    AssignKernel(const __grid_constant__ AssignmentProblem problem,
                 const __grid_constant__ Tables tables) {
  ClearResults(problem.column_of_row, problem.rows);
  ClearResults(problem.row_of_column, problem.columns);
  const Sides sides = problem.SidesOf(blockIdx.x);
  const int* owners = BlockSolver<Real>(problem, tables, sides).Solve();
  for (int target = threadIdx.x; target < sides.targets; target += kThreads) {
    if (owners[target] != kNobody) problem.WritePair(blockIdx.x, sides, owners[target], target);
  }
}

Status Run(Pass, const AssignmentProblem& problem, const Context& context) {
  Tables tables{};
  if (Min(problem.rows, problem.columns) > 0) tables.width = Max(problem.rows, problem.columns);
  const int64_t places = problem.problems * tables.width;
  TF_ROI_RETURN_IF_ERROR(Allocate(context, places, &tables.prices));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, places, &tables.distances));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, places, &tables.previous));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, places, &tables.is_reached));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, places, &tables.owners));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, places, &tables.wanted));
  return Launch(context, problem.is_float64 ? AssignKernel<double> : AssignKernel<float>,
                problem.problems, kThreads, problem, tables);
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
