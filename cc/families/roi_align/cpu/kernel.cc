#include <vector>

#include "cc/families/roi_align/cpu/maxima.h"
#include "cc/families/roi_align/cpu/means.h"
#include "cc/families/roi_align/cpu/moving_tables.h"
#include "cc/families/roi_align/cpu/rotated_means.h"
#include "cc/families/roi_align/cpu/sensitive_means.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cpu {
namespace {

template <typename T, typename Grid, typename Real = RealFor<T>>
void AddSlopes(const AlignCall<T, Grid>& call, int64_t box, MovingTables<Real>& tables,
               BoxSlopes<Real>* slopes) {
  if (call.footprints[box].pixels.empty()) return;
  const RegionProblem& problem = call.problem;
  const auto loops = ActiveLoops<SampleLoops<T>>();
  const auto strided_dot = ActiveLoops<SensitiveLoops<T>>().dot;
  const Grid grid = call.GridOf(box);
  const Plane<const T> map = call.MapOf(box), crop = call.GradientOf(box);
  const auto planes =
      Strided<const T>::Map(problem, call.regions[box].level, call.regions[box].image);
  const auto bins = Strided<const T>::Crop(problem, box);
  if (call.settings.is_mean()) tables.Fill(grid, problem);
  for (int row = 0; row < problem.crop_rows(); ++row) {
    for (int column = 0; column < problem.crop_width; ++column) {
      const T* gradient = crop.At(row, column);
      BoxSlopes<Real> own{};
      const auto read = [&](int y, int x) {
        if (!problem.position_sensitive) return loops.dot(map.At(y, x), gradient, map.channels);
        return strided_dot(planes.At(y, x) + planes.steps.ToBin(row, column), planes.steps.channel,
                           bins.At(row, column), bins.steps.channel, map.channels);
      };
      if (call.settings.is_mean()) {
        tables.AddBin(grid, row, column, read, &own);
      } else if constexpr (std::is_same_v<Grid, AlignGrid<Real>>) {
        own = loops.winner_slopes(map, grid.y.Moving(row, problem.crop_height),
                                  grid.x.Moving(column, problem.crop_width), gradient,
                                  call.WinnersOf(box).At(row, column), call.settings.mode);
      }
      slopes->Add(own);
    }
  }
}

template <typename T, typename Grid, typename Real = RealFor<T>>
void BoxGradient(AlignCall<T, Grid>& call) {
  const std::vector<int64_t>& order = call.order;
  std::vector<BoxSlopes<Real>> slopes(order.size());
  call.ForEachSlab([&] {
    const double cost = 2 * EstimateWork(call.problem, call.footprints) / order.size();
    ParallelRuns(call.pool, order.size(), cost, [&](int64_t begin, int64_t end) {
      MovingTables<Real> tables;
      for (int64_t i = begin; i < end; ++i) AddSlopes(call, order[i], tables, &slopes[order[i]]);
    });
  });
  for (size_t box = 0; box < slopes.size(); ++box) {
    slopes[box].Write(call.problem, box, call.problem.levels[call.footprints[box].level]);
  }
}

template <typename T, typename Grid>
void Means(AlignCall<T, Grid>& call, Plan plan) {
  call.template CropsOrGradient<AlignMeans<T, Grid>>(plan);
}

template <typename T, typename Real>
void Means(AlignCall<T, RotatedGrid<Real>>& call, Plan plan) {
  if constexpr (std::is_same_v<Real, float>) {
    if (plan.loops == Plan::kLattice) return call.template CropsBySteps<RotatedImageMeans<T>>();
    if (plan.loops == Plan::kScatter) return call.template CropsOrGradient<RotatedImageMeans<T>>();
  }
  call.template CropsOrGradient<RotatedMeans<T>>(plan);
}

template <typename T, typename Grid>
Status RunAs(Pass pass, const AlignProblem& problem, const ThreadPool& pool) {
  AlignCall<T, Grid> call{pass, problem, problem.settings, pool};
  TF_ROI_RETURN_IF_ERROR(call.Locate());
  if (pass == Pass::kPositions) {
    BoxGradient(call);
  } else if (problem.settings.is_mean() && !problem.position_sensitive) {
    Means(call, ChoosePlan(pass, problem));
  } else if constexpr (std::is_same_v<Grid, AlignGrid<RealFor<T>>>) {
    problem.position_sensitive ? call.template CropsOrGradient<SensitiveMeans<T>>()
                               : call.template CropsOrGradient<AlignMaxima<T>>();
  }
  return {};
}

Status Run(Pass pass, const AlignProblem& problem, const ThreadPool& pool) {
  return DispatchDtype(problem.dtype, [&](auto value) {
    return DispatchGrid<RealFor<decltype(value)>>(problem.boxes.format, [&](auto grid) {
      return RunAs<decltype(value), decltype(grid)>(pass, problem, pool);
    });
  });
}

template <typename Grid, typename Worker>
Status CropBytesWith(const ByteAlignProblem& problem, const ThreadPool& pool) {
  AlignCall<float, Grid> call{Pass::kForward, problem, problem.settings, pool};
  TF_ROI_RETURN_IF_ERROR(call.Locate());
  call.template CropsBySteps<Worker>();
  return {};
}

Status RunOnBytes(Pass, const ByteAlignProblem& problem, const ThreadPool& pool) {
  if (problem.boxes.format.kind == BoxFormat::kRotated) {
    return CropBytesWith<RotatedGrid<float>, RotatedImageMeans<float, uint8_t>>(problem, pool);
  }
  return problem.position_sensitive
             ? CropBytesWith<AlignGrid<float>, SensitiveMeans<float, uint8_t>>(problem, pool)
             : CropBytesWith<AlignGrid<float>, ByteMeans>(problem, pool);
}

const bool registered = RegisterKernel(Run) && RegisterKernel(RunOnBytes);

}  // namespace
}  // namespace tf_roi::cpu
