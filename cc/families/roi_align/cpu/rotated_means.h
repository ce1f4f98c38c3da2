// The workers for rotated boxes.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_MEANS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_MEANS_H_

#include <vector>

#include "cc/families/roi_align/cpu/plan.h"
#include "cc/families/roi_align/cpu/resample_loops.h"
#include "cc/families/roi_align/cpu/rotated_image_loops.h"
#include "cc/families/roi_align/cpu/rotated_taps.h"

namespace tf_roi::cpu {

// The map and the crop are each taken as one long row, which the loops of upright boxes follow.
template <typename T>
class RotatedMeans {
 public:
  using Real = RealFor<T>;

  RotatedMeans(const AlignCall<T, RotatedGrid<Real>>& call, Plan plan)
      : call_(call), mixes_(plan.loops == Plan::kMixer) {}

  void Crop(const CropPart<T>& part) {
    const RotatedGrid<Real> grid = call_.GridOf(part.box);
    const Plane<const T> map = call_.MapOf(part.box);
    const Rectangle window = grid.Pixels(grid.all_bins());
    const int width = static_cast<int>(map.width);
    ForEachBatch(grid, {part.rows, grid.all_bins().columns}, window, width, [&](int first_row) {
      const Plane<T> crop = part.values.From(first_row - part.rows.begin, 0);
      loops_.store({map.From(window.rows.begin, window.columns.begin), kOneRow, by_bin_.matrix()},
                   crop, part.StreamsPixels(crop.data));
    });
  }

  void Gradient(GradientTile<T>& tile) {
    const auto add = mixes_ ? loops_.add_mixed : loops_.add;
    tile.Accumulate([&](Plane<Real> sums) {
      for (const int64_t box : tile.boxes()) {
        const RotatedGrid<Real> grid = call_.GridOf(box);
        const Rectangle window = tile.PixelsOf(box);
        const int width = static_cast<int>(sums.width);
        const Range used{0, (window.rows.size() - 1) * width + window.columns.size()};
        ForEachBatch(grid, grid.BinsNear(window), window, width, [&](int first_row) {
          const Resampling<T> resampling{call_.GradientOf(box).From(first_row, 0), kOneRow,
                                         by_pixel_.Transpose(by_bin_.matrix(), 0, used)};
          add({resampling, window.rows.begin - tile.pixels().rows.begin,
               window.columns.begin - tile.pixels().columns.begin},
              sums);
        });
      }
    });
  }

 private:
  static constexpr int64_t kStarts[] = {0, 1};
  static constexpr Tap<Real> kWhole{0, 1};
  static constexpr TapMatrix<Real> kOneRow{kStarts, &kWhole, 1};

  // Fills the table with whole rows of bins, in which those outside `bins` are empty, and calls
  // `use(first row)`.
  template <typename Use>
  void ForEachBatch(const RotatedGrid<Real>& grid, const Rectangle& bins, const Rectangle& window,
                    int width, Use&& use) {
    for (int row = bins.rows.begin; row < bins.rows.end;) {
      const int first_row = row;
      by_bin_.Start(window, width);
      for (; row < bins.rows.end && !by_bin_.is_full(); ++row) {
        for (int column = 0; column < problem_.crop_width; ++column) {
          bins.columns.Contains(column) ? by_bin_.AddBin(grid, row, column) : by_bin_.AddEmptyBin();
        }
      }
      use(first_row);
    }
  }

  const AlignCall<T, RotatedGrid<Real>>& call_;
  const bool mixes_;
  const RegionProblem& problem_ = call_.problem;
  const ResampleLoops<T> loops_ = ActiveLoops<ResampleLoops<T>>();
  RotatedTaps<Real> by_bin_;
  TapTable<Real> by_pixel_;
};

// For images, and for bytes. In a crop with channels first, each channel is a map of its own.
template <typename T, typename Source = T>
class RotatedImageMeans {
 public:
  explicit RotatedImageMeans(const AlignCall<T, RotatedGrid<float>>& call) : call_(call) {}

  void Crop(const CropPart<T>& part) {
    const int64_t box = part.box;
    const RegionProblem& problem = call_.problem;
    const RotatedGrid<float> grid = call_.GridOf(box);
    const Region<float>& region = call_.regions[box];
    const auto map = Strided<const Source>::Map(problem, region.level, region.image);
    const auto crop = Strided<T>::Crop(problem, box);
    for (int64_t first = 0; first < problem.channels; first += map.steps.pixel) {
      CropChannels(grid, part.rows, map.PlaneFrom(first), crop.PlaneFrom(first));
    }
  }

  void Gradient(GradientTile<T>& tile) {
    tile.Accumulate([&](Plane<float> sums) {
      for (const int64_t box : tile.boxes()) Scatter(box, tile.PixelsOf(box), tile.pixels(), sums);
    });
  }

 private:
  void Scatter(int64_t box, const Rectangle window, const Rectangle tile, const Plane<float> sums) {
    const RotatedGrid<float> grid = call_.GridOf(box);
    const auto [rows, columns] = grid.BinsNear(window);
    if (columns.empty()) return;
    row_.resize(columns.size() * sums.channels);
    for (int row = rows.begin; row < rows.end; ++row) {
      loops_.widen(call_.GradientOf(box).At(row, columns.begin), row_.size(), row_.data());
      for (int column = columns.begin; column < columns.end; ++column) {
        const float* gradient = row_.data() + (column - columns.begin) * sums.channels;
        grid.ForEachTap(row, column, window, [&](int y, int x, float weight) TF_ROI_INLINE_LAMBDA {
          float* pixel = sums.At(y - tile.rows.begin, x - tile.columns.begin);
          for (int64_t i = 0; i < sums.channels; ++i) pixel[i] += weight * gradient[i];
        });
      }
    }
  }

  void CropChannels(const RotatedGrid<float>& grid, Range rows, Plane<const Source> map,
                    Plane<T> crop) {
    const Rectangle window = grid.Pixels(grid.all_bins());
    const bool has_lattice = grid.few_samples() > 0 && map.channels <= kImageChannels;
    const SampleLattice lattice = has_lattice ? grid.Lattice() : SampleLattice{};
    for (int row = rows.begin; row < rows.end; ++row) {
      for (int first = 0; first < crop.width; first += kRunBins) {
        const Range run{first, Min<int>(first + kRunBins, crop.width)};
        uint64_t left = ~uint64_t{0} >> (kRunBins - run.size());
        if (has_lattice) {
          left = loops_.store_run(map, grid.map().rows.end, lattice, row, run, crop.At(row, first));
        }
        for (; left; left &= left - 1) {
          const int column = first + __builtin_ctzll(left);
          taps_.Start(window, static_cast<int>(map.width));
          taps_.AddBin(grid, row, column);
          loops_.store_taps(map.From(window.rows.begin, window.columns.begin), taps_.matrix(),
                            crop.At(row, column));
        }
      }
    }
  }

  const AlignCall<T, RotatedGrid<float>>& call_;
  const RotatedImageLoops<T, Source> loops_ = ActiveLoops<RotatedImageLoops<T, Source>>();
  RotatedTaps<float> taps_;
  std::vector<float> row_;  // Of a crop's gradient.
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_ROTATED_MEANS_H_
