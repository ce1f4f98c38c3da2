#include <vector>

#include "cc/cpu/runtime/channel_slabs.h"
#include "cc/families/roi_align/cpu/maxima.h"
#include "cc/families/roi_align/cpu/means.h"
#include "cc/families/roi_align/cpu/moving_tables.h"
#include "cc/families/roi_align/cpu/rotated_means.h"
#include "cc/families/roi_align/cpu/sensitive_means.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cpu {
namespace {

template <typename T, typename Grid>
class AlignRun {
 public:
  using Real = RealFor<T>;

  AlignRun(Pass pass, const RegionProblem& problem, const AlignSettings& settings,
           const ThreadPool& pool)
      : problem_(problem), pool_(pool), call_{pass, problem, settings, {}, {}} {}

  Status Locate() {
    TF_ROI_RETURN_IF_ERROR(LocateBoxes(problem_, &call_.regions));
    footprints_ = FindFootprints(
        call_.regions, [&](int64_t box) { return call_.GridOf(box).Pixels(problem_.all_bins()); });
    if (call_.pass != Pass::kBackward) order_ = SpatialOrder(footprints_);
    return {};
  }

  template <typename Worker>
  void Crops() {
    ForEachSlab([&](const RegionProblem& slab) {
      ForEachCrop<T>(call_.pass, slab, footprints_, order_, pool_, [&] {
        return
            [worker = Worker(call_)](int64_t box, Range rows) mutable { worker.Crop(box, rows); };
      });
    });
  }

  template <typename Worker>
  void CropsOrGradient(Plan plan = {}) {
    call_.plan = plan;
    if (call_.pass != Pass::kBackward) return Crops<Worker>();
    ForEachSlab([&](const RegionProblem& slab) {
      ForEachTile<T>(slab, footprints_, pool_, [&] {
        return [worker = Worker(call_)](GradientTile<T>& tile) mutable { worker.Gradient(tile); };
      });
    });
  }

  void BoxGradient() {
    std::vector<BoxSlopes<Real>> slopes(order_.size());
    ForEachSlab([&](const RegionProblem& slab) {
      const double cost = 2 * EstimateWork(slab, footprints_) / order_.size();
      ParallelRuns(pool_, order_.size(), cost, [&](int64_t begin, int64_t end) {
        MovingTables<Real> tables;
        for (int64_t i = begin; i < end; ++i) AddSlopes(order_[i], tables, &slopes[order_[i]]);
      });
    });
    for (size_t box = 0; box < slopes.size(); ++box) {
      slopes[box].Write(problem_, box, problem_.levels[footprints_[box].level]);
    }
  }

 private:
  template <typename Function>
  void ForEachSlab(Function&& function) {
    RunChannelsLast(call_.pass, problem_, pool_,
                    [&](const RegionProblem& slab) { function(call_.problem = slab); });
  }

  void AddSlopes(int64_t box, MovingTables<Real>& tables, BoxSlopes<Real>* slopes) const {
    if (footprints_[box].pixels.empty()) return;
    const Grid grid = call_.GridOf(box);
    const Plane<const T> map = call_.MapOf(box), crop = call_.GradientOf(box);
    const auto own_map =
        Strided<const T>::Map(problem_, footprints_[box].level, footprints_[box].image);
    const auto own_crop = Strided<const T>::Crop(problem_, box);
    if (call_.settings.is_mean()) tables.Fill(grid, problem_);
    for (int row = 0; row < problem_.crop_rows(); ++row) {
      for (int column = 0; column < problem_.crop_width; ++column) {
        const T* gradient = crop.At(row, column);
        BoxSlopes<Real> own{};
        const auto read = [&](int y, int x) {
          if (!problem_.position_sensitive) return loops_.dot(map.At(y, x), gradient, map.channels);
          return strided_dot_(own_map.At(y, x) + own_map.steps.ToBin(row, column),
                              own_map.steps.channel, own_crop.At(row, column),
                              own_crop.steps.channel, map.channels);
        };
        if (call_.settings.is_mean()) {
          tables.AddBin(grid, row, column, read, &own);
        } else if constexpr (std::is_same_v<Grid, AlignGrid<Real>>) {
          own = loops_.winner_slopes(map, grid.y.Moving(row, problem_.crop_height),
                                     grid.x.Moving(column, problem_.crop_width), gradient,
                                     call_.WinnersOf(box).At(row, column), call_.settings.mode);
        }
        slopes->Add(own);
      }
    }
  }

  const RegionProblem& problem_;
  const ThreadPool& pool_;
  const SampleLoops<T> loops_ = ActiveLoops<SampleLoops<T>>();
  const decltype(SensitiveLoops<T>::dot) strided_dot_ = ActiveLoops<SensitiveLoops<T>>().dot;
  AlignCall<T, Grid> call_;
  std::vector<Footprint> footprints_;
  std::vector<int64_t> order_;
};

template <typename T, typename Grid>
Status RunAs(Pass pass, const AlignProblem& problem, const ThreadPool& pool) {
  AlignRun<T, Grid> run(pass, problem, problem.settings, pool);
  TF_ROI_RETURN_IF_ERROR(run.Locate());
  if (pass == Pass::kBoxes) {
    run.BoxGradient();
  } else if (problem.settings.is_mean() && !problem.position_sensitive) {
    using Means = std::conditional_t<std::is_same_v<Grid, RotatedGrid<RealFor<T>>>, RotatedMeans<T>,
                                     AlignMeans<T, Grid>>;
    run.template CropsOrGradient<Means>(ChoosePlan(pass, problem));
  } else if constexpr (std::is_same_v<Grid, AlignGrid<RealFor<T>>>) {
    problem.position_sensitive ? run.template CropsOrGradient<SensitiveMeans<T>>()
                               : run.template CropsOrGradient<AlignMaxima<T>>();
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

Status RunOnBytes(Pass pass, const ByteAlignProblem& problem, const ThreadPool& pool) {
  RegionProblem untransposed = problem;
  untransposed.channels_first = false;  // Its workers follow the steps.
  AlignRun<float, AlignGrid<float>> run(pass, untransposed, problem.settings, pool);
  TF_ROI_RETURN_IF_ERROR(run.Locate());
  problem.position_sensitive ? run.Crops<SensitiveMeans<float, uint8_t>>() : run.Crops<ByteMeans>();
  return {};
}

const bool registered = RegisterKernel(Run) && RegisterKernel(RunOnBytes);

}  // namespace
}  // namespace tf_roi::cpu
