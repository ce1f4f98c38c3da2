// The worker for the maximum modes.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MAXIMA_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MAXIMA_H_

#include "cc/families/roi_align/cpu/axis_tables.h"
#include "cc/families/roi_align/cpu/plan.h"
#include "cc/families/roi_align/cpu/sample_loops.h"

namespace tf_roi::cpu {

template <typename T>
class AlignMaxima {
 public:
  using Real = RealFor<T>;

  explicit AlignMaxima(const AlignCall<T, AlignGrid<Real>>& call) : call_(call) {}

  void Crop(int64_t box, Range rows) {
    const Plane<const T> map = call_.MapOf(box);
    T* crop = call_.CropOf(box, rows.begin).data;
    int64_t* winners = call_.WinnersOf(box, rows.begin).data;
    const BinTable<Real> bins =
        Bins(call_.GridOf(box), {rows, problem_.all_bins().columns}, {kAllPixels, kAllPixels});
    if (call_.pass == Pass::kWinners) {
      loops_.find_winners(map, bins, winners, StreamsCrops(problem_, winners));
    } else if (winners) {
      loops_.gather_winners(map, bins, winners, crop);
    } else {
      loops_.maximum(map, bins, crop, StreamsCrops(problem_, crop));
    }
  }

  void Gradient(GradientTile<T>& tile) {
    tile.Accumulate([&](Plane<Real> sums) {
      for (const int64_t box : tile.boxes()) {
        const AlignGrid<Real> grid = call_.GridOf(box);
        const Rectangle bins = BinsNear(grid, problem_, tile.pixels());
        const int top = bins.rows.begin, left = bins.columns.begin;
        loops_.scatter_winners(call_.GradientOf(box).From(top, left),
                               Bins(grid, bins, tile.pixels()), call_.WinnersOf(box).At(top, left),
                               tile.pixels(), sums);
      }
    });
  }

 private:
  BinTable<Real> Bins(const AlignGrid<Real>& grid, const Rectangle& bins, const Rectangle& pixels) {
    return {tables_.y.Samples(grid.y, bins.rows, pixels.rows),
            tables_.x.Samples(grid.x, bins.columns, pixels.columns), bins.rows.size(),
            bins.columns.size(), call_.settings.mode};
  }

  const AlignCall<T, AlignGrid<Real>>& call_;
  const RegionProblem& problem_ = call_.problem;
  const SampleLoops<T> loops_ = ActiveLoops<SampleLoops<T>>();
  GridTables<Real> tables_;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MAXIMA_H_
