// The worker for the maximum modes.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MAXIMA_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MAXIMA_H_

#include <vector>

#include "cc/families/roi_align/cpu/axis_tables.h"
#include "cc/families/roi_align/cpu/plan.h"
#include "cc/families/roi_align/cpu/sample_loops.h"

namespace tf_roi::cpu {

template <typename T>
class AlignMaxima {
 public:
  using Real = RealFor<T>;

  explicit AlignMaxima(const AlignCall<T, AlignGrid<Real>>& call) : call_(call) {}

  void Crop(const CropPart<T>& part) {
    const Plane<const T> map = call_.MapOf(part.box);
    T* crop = part.values.data;
    int64_t* winners = call_.WinnersOf(part.box, part.rows.begin).data;
    const BinTable<Real> bins = Bins(
        call_.GridOf(part.box), {part.rows, problem_.all_bins().columns}, {kAllPixels, kAllPixels});
    if (call_.pass == Pass::kWinners) {
      const bool streams =
          ShouldStream(winners, map.channels * sizeof(int64_t), CropBytes<int64_t>(problem_));
      loops_.find_winners(map, bins, winners, streams);
    } else if (winners) {
      loops_.gather_winners(map, bins, winners, crop);
    } else {
      const MaximumScratch<T> scratch{zero_pixel_.data(), zeros_.data(), lowest_.data(),
                                      partial_.get()};
      loops_.maximum(map, bins, scratch, crop, part.StreamsPixels(crop));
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
  const std::vector<T> zero_pixel_ = std::vector<T>(problem_.channels);
  const std::vector<Real> zeros_ = std::vector<Real>(problem_.channels);
  const std::vector<Real> lowest_ = std::vector<Real>(problem_.channels, -INFINITY);
  const Scratch<Real> partial_{problem_.channels};
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_MAXIMA_H_
