// The sampling grid of a whole box, for each kind of box.
//
// Each has `Of(region, level, problem, settings)`, and `Pixels(bins)`: a rectangle that holds all
// that those bins read. Those that are products of a row's and a column's taps have `y` and `x`.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_GRIDS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_GRIDS_H_

#include "cc/families/roi_align/geometry.h"
#include "cc/families/roi_align/rotated_grid.h"

namespace tf_roi {

template <typename Real>
struct AlignGrid {
  using Samples = BinSamples<Real>;

  AlignAxis<Real> y;
  AlignAxis<Real> x;

  static TF_ROI_INLINE AlignGrid Of(const Region<Real>& region, const Level& level,
                                    const RegionProblem& problem, const AlignSettings& settings) {
    // Model Garden takes a level's border from the finest level's size, rounded down.
    const auto border = [&](int length, double scaled_image) {
      return settings.is_garden() ? static_cast<int>(Clamp<double>(scaled_image, 1, length))
                                  : length;
    };
    const double x_scale = level.scales.x, y_scale = level.scales.y;
    return {{region.y, y_scale, border(level.height, problem.boxes.image_height * y_scale),
             problem.crop_height, settings},
            {region.x, x_scale, border(level.width, problem.boxes.image_width * x_scale),
             problem.crop_width, settings}};
  }

  TF_ROI_INLINE Rectangle Pixels(const Rectangle& bins) const {
    return {y.Pixels(bins.rows), x.Pixels(bins.columns)};
  }

  TF_ROI_INLINE AlignAxis<Real> Axis(bool is_row) const {
    const AlignAxis<Real> down = y, across = x;  // Copies, so that a local grid stays in registers.
    return is_row ? AlignAxis<Real>(down) : AlignAxis<Real>(across);
  }

  TF_ROI_INLINE Samples Bin(bool is_row, int bin) const { return Axis(is_row).Bin(bin); }
};

// A volume is a map whose rows run through all of its slices. A row's tap is then the product of
// two axes' taps, and the kernels of maps serve.
template <typename Real>
struct StackedSamples {
  BinSamples<Real> slices;
  BinSamples<Real> rows;
  int height;  // Of a slice.

  TF_ROI_INLINE int64_t MostTaps() const { return slices.MostTaps() * rows.MostTaps(); }

  template <typename Visit>
  TF_ROI_INLINE void ForEachMeanTap(Visit&& visit) const {
    slices.ForEachMeanTap([&](Tap<Real> z) {
      rows.ForEachMeanTap(
          [&](Tap<Real> y) { visit(Tap<Real>{z.index * height + y.index, z.weight * y.weight}); });
    });
  }
};

template <typename Real>
struct StackedAxis {
  AlignAxis<Real> slices;
  AlignAxis<Real> rows;
  int height;
  int row_bins;  // Of one slice of the crop.

  TF_ROI_INLINE StackedSamples<Real> Bin(int bin) const {
    return {slices.Bin(bin / row_bins), rows.Bin(bin % row_bins), height};
  }

  // The slices that `bins` may read, and the rows of each.
  TF_ROI_INLINE Rectangle SlicesAndRows(Range bins) const {
    const Range outer{bins.begin / row_bins, (bins.end - 1) / row_bins + 1};
    const Range inner{bins.begin % row_bins, (bins.end - 1) % row_bins + 1};
    return {slices.Pixels(outer), rows.Pixels(outer.size() == 1 ? inner : Range{0, row_bins})};
  }

  TF_ROI_INLINE Range Pixels(Range bins) const {
    const auto [z, y] = SlicesAndRows(bins);
    if (z.empty() || y.empty()) return {0, 0};
    return {z.begin * height + y.begin, (z.end - 1) * height + y.end};
  }
};

template <typename Real>
struct VolumeGrid {
  using Samples = StackedSamples<Real>;

  StackedAxis<Real> y;
  AlignAxis<Real> x;

  static TF_ROI_INLINE VolumeGrid Of(const Region<Real>& region, const Level& level,
                                     const RegionProblem& problem, const AlignSettings& settings) {
    return {{{region.z, level.scales.z, level.depth, problem.crop_depth, settings},
             {region.y, level.scales.y, level.height, problem.crop_height, settings},
             level.height,
             problem.crop_height},
            {region.x, level.scales.x, level.width, problem.crop_width, settings}};
  }

  TF_ROI_INLINE Rectangle Pixels(const Rectangle& bins) const {
    return {y.Pixels(bins.rows), x.Pixels(bins.columns)};
  }

  TF_ROI_INLINE Samples Bin(bool is_row, int bin) const {
    // The lanes of a GPU's warp then differ only in the slices.
    const AlignAxis<Real> down = y.rows, across = x;
    const AlignAxis<Real> in_slice = is_row ? AlignAxis<Real>(down) : AlignAxis<Real>(across);
    return {is_row ? y.slices.Bin(bin / y.row_bins) : BinSamples<Real>::One(0, 1),
            in_slice.Bin(is_row ? bin % y.row_bins : bin), y.height};
  }

  // Calls `visit(pixels)` for ranges that together hold all that `bins` read along one axis: the
  // rows of each slice. That is far less than `Pixels`.
  template <typename Visit>
  TF_ROI_INLINE void ForEachBand(bool is_row, Range bins, Visit&& visit) const {
    if (!is_row) return visit(x.Pixels(bins));
    const auto [slices, rows] = y.SlicesAndRows(bins);
    for (int z = slices.begin; z < slices.end; ++z) {
      visit(Range{z * y.height + rows.begin, z * y.height + rows.end});
    }
  }
};

// Calls `function` with a grid of the format's kind.
template <typename Real, typename Function>
auto DispatchGrid(BoxFormat format, Function&& function) {
  if (format.kind == BoxFormat::kRotated) return function(RotatedGrid<Real>{});
  return format.kind == BoxFormat::kVolume ? function(VolumeGrid<Real>{})
                                           : function(AlignGrid<Real>{});
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_GRIDS_H_
