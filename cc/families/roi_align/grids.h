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
    const auto border = [&](int length, double image_length) {
      if (settings.garden_offset < 0) return length;
      return static_cast<int>(Clamp<double>(image_length * level.scale, 1, length));
    };
    return {{region.y, level.scale, border(level.height, problem.boxes.image_height),
             problem.crop_height, settings},
            {region.x, level.scale, border(level.width, problem.boxes.image_width),
             problem.crop_width, settings}};
  }

  TF_ROI_INLINE Rectangle Pixels(const Rectangle& bins) const {
    return {y.Pixels(bins.rows), x.Pixels(bins.columns)};
  }

  TF_ROI_INLINE Samples Bin(bool is_row, int bin) const {
    const AlignAxis<Real> down = y, across = x;  // Copies, so that a local grid stays in registers.
    return (is_row ? AlignAxis<Real>(down) : AlignAxis<Real>(across)).Bin(bin);
  }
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

  TF_ROI_INLINE Range Pixels(Range bins) const {
    const Range outer{bins.begin / row_bins, (bins.end - 1) / row_bins + 1};
    const Range inner{bins.begin % row_bins, (bins.end - 1) % row_bins + 1};
    const Range z = slices.Pixels(outer),
                y = rows.Pixels(outer.size() == 1 ? inner : Range{0, row_bins});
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
    const int height = level.height / level.depth, bins = problem.crop_height / problem.crop_depth;
    return {{{region.z, level.axis_scales[2], level.depth, problem.crop_depth, settings},
             {region.y, level.axis_scales[1], height, bins, settings},
             height,
             bins},
            {region.x, level.axis_scales[0], level.width, problem.crop_width, settings}};
  }

  TF_ROI_INLINE Rectangle Pixels(const Rectangle& bins) const {
    return {y.Pixels(bins.rows), x.Pixels(bins.columns)};
  }

  TF_ROI_INLINE Samples Bin(bool is_row, int bin) const {
    return is_row ? y.Bin(bin) : Samples{BinSamples<Real>::One(0, 1), x.Bin(bin), 0};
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
