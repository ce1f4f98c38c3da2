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
      for (const int64_t box : tile.boxes()) {
        const RotatedGrid<float> grid = call_.GridOf(box);
        const Rectangle pixels = tile.PixelsOf(box);
        const Plane<float> own = sums.From(pixels.rows.begin - tile.pixels().rows.begin,
                                           pixels.columns.begin - tile.pixels().columns.begin);
        Scatter(grid, call_.GradientOf(box), {grid.map(), pixels, own});
      }
    });
  }

 private:
  static bool HasLattice(const RotatedGrid<float>& grid, int64_t channels) {
    return grid.few_samples() > 0 && channels <= kImageChannels;
  }

  // Runs start at the same bins in every tile, so that the sums do not depend on the tiles.
  void Scatter(const RotatedGrid<float>& grid, Plane<const T> crop, const GradientWindow& window) {
    const auto [rows, columns] = grid.BinsNear(window.pixels);
    if (columns.empty()) return;
    row_.resize(crop.width * crop.channels);
    const Plane<float> gradient{row_.data(), crop.width, crop.channels};
    const bool has_lattice = HasLattice(grid, crop.channels);
    const SampleLattice lattice = has_lattice ? grid.Lattice() : SampleLattice{};
    for (int row = rows.begin; row < rows.end; ++row) {
      loops_.widen(crop.At(row, columns.begin), columns.size() * crop.channels,
                   gradient.At(0, columns.begin));
      if (!has_lattice) {
        for (int column = columns.begin; column < columns.end; ++column) {
          grid.ForEachTap(row, column, window.pixels, AddTap{gradient.At(0, column), window});
        }
        continue;
      }
      for (int first = columns.begin / kRunBins * kRunBins; first < columns.end;
           first += kRunBins) {
        const BinRun run{row, {first, Min(first + kRunBins, columns.end)}};
        for (int sample = 0; sample < grid.few_samples(); ++sample) {
          uint64_t left = loops_.scatter_run(gradient.At(0, first), lattice, run,
                                             run.BitsOf(columns), sample, window);
          for (; left; left &= left - 1) {
            const int column = first + __builtin_ctzll(left);
            grid.ForEachTapOfSample(row, column, sample, window.pixels,
                                    AddTap{gradient.At(0, column), window});
          }
        }
      }
    }
  }

  struct AddTap {
    const float* gradient;
    const GradientWindow& window;

    TF_ROI_INLINE void operator()(int y, int x, float weight) const {
      float* pixel = window.sums.At(y - window.pixels.rows.begin, x - window.pixels.columns.begin);
      for (int64_t i = 0; i < window.sums.channels; ++i) pixel[i] += weight * gradient[i];
    }
  };

  void CropChannels(const RotatedGrid<float>& grid, Range rows, Plane<const Source> map,
                    Plane<T> crop) {
    const Rectangle window = grid.Pixels(grid.all_bins());
    const bool has_lattice = HasLattice(grid, map.channels);
    const SampleLattice lattice = has_lattice ? grid.Lattice() : SampleLattice{};
    for (int row = rows.begin; row < rows.end; ++row) {
      for (int first = 0; first < crop.width; first += kRunBins) {
        const BinRun run{row, {first, Min<int>(first + kRunBins, crop.width)}};
        uint64_t left = has_lattice
                            ? loops_.store_run(map, grid.map(), lattice, run, crop.At(row, first))
                            : run.all();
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
