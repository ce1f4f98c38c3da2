// The worker for position-sensitive bins.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_SENSITIVE_MEANS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_SENSITIVE_MEANS_H_

#include <vector>

#include "cc/families/roi_align/cpu/axis_tables.h"
#include "cc/families/roi_align/cpu/plan.h"
#include "cc/families/roi_align/cpu/sensitive_loops.h"

namespace tf_roi::cpu {

template <typename T, typename Feature = T>
class SensitiveMeans {
 public:
  using Real = RealFor<T>;

  explicit SensitiveMeans(const AlignCall<T, AlignGrid<Real>>& call) : call_(call) {}

  void Crop(const CropPart<T>& part) {
    const Region<Real>& region = call_.regions[part.box];
    loops_.store(Strided<const Feature>::Map(problem_, region.level, region.image),
                 TapsOf(call_.GridOf(part.box), {part.rows, problem_.all_bins().columns},
                        {kAllPixels, kAllPixels}),
                 Strided<T>::Crop(problem_, part.box), scratch_.data());
  }

  void Gradient(GradientTile<T>& tile) {
    const Plane<Real> sums = tile.Sums();
    for (const int64_t box : tile.boxes()) {
      const AlignGrid<Real> grid = call_.GridOf(box);
      loops_.add(Strided<const T>::Crop(problem_, box),
                 TapsOf(grid, BinsNear(grid, problem_, tile.pixels()), tile.pixels()),
                 tile.pixels(), sums, scratch_.data());
    }
    loops_.drain(sums, problem_.all_bins(), tile.pixels(),
                 Strided<T>::Map(problem_, tile.level(), tile.image()));
  }

 private:
  BinTaps<Real> TapsOf(const AlignGrid<Real>& grid, const Rectangle& bins,
                       const Rectangle& pixels) {
    return {bins, tables_.y.PixelsOfBins(grid.y, bins.rows, pixels.rows),
            tables_.x.PixelsOfBins(grid.x, bins.columns, pixels.columns)};
  }

  const AlignCall<T, AlignGrid<Real>>& call_;
  const RegionProblem& problem_ = call_.problem;
  const SensitiveLoops<T, Feature> loops_ = ActiveLoops<SensitiveLoops<T, Feature>>();
  GridTables<Real> tables_;
  std::vector<Real> scratch_ = std::vector<Real>(problem_.channels);
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_SENSITIVE_MEANS_H_
