// RoIAlign's means, as operators for the kernels of crops and of their gradient.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_MEANS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_MEANS_H_

#include "cc/cuda/regions/crop_blocks.h"
#include "cc/cuda/regions/gradient_tiles.h"
#include "cc/families/roi_align/grids.h"

namespace tf_roi::cuda {

// Loads that a thread starts before it uses the first.
constexpr int kLoadsInFlight = 4;

template <typename Feature, int kChannels, typename Grid = AlignGrid<RealFor<Feature>>>
struct AlignGeometry {
  using T = Feature;
  using Real = RealFor<T>;
  using Box = Grid;
  static constexpr int kWidth = kChannels;

  AlignSettings settings;

  TF_ROI_DEVICE Box MakeBox(const Region<Real>& region, const Level& level,
                            const RegionProblem& problem) const {
    return Grid::Of(region, level, problem, settings);
  }
};

template <typename T, int kWidth, typename Grid>
struct Average : AlignGeometry<T, kWidth, Grid> {
  using Real = RealFor<T>;
  static constexpr int kMaxTaps = 16;

  struct Bin {
    Tap<Real> taps[kMaxTaps];
    int count;  // A bin with more taps than fit is computed from its samples.
    typename Grid::Samples samples;
  };

  TF_ROI_DEVICE void PlanBin(const Grid& box, bool is_row, int index, Bin* bin) const {
    const auto samples = box.Bin(is_row, index);
    int count = 0;
    samples.ForEachMeanTap([&](Tap<Real> tap) {
      if (count < kMaxTaps) bin->taps[count] = tap;
      ++count;
    });
    bin->count = count;
    bin->samples = samples;
  }

  TF_ROI_DEVICE void Compute(const Bin& rows, const Bin& columns, MapView<T> map,
                             CropView<T> crop) const {
    Real sums[kWidth] = {};
    if (rows.count <= kMaxTaps && columns.count <= kMaxTaps) {
      AddTaps(rows, columns, map, sums);
    } else {
      AddSamples(rows.samples, columns.samples, map, sums);
    }
    Pack<T, kWidth>::Store(sums, crop.values);
  }

  static TF_ROI_DEVICE void AddTaps(const Bin& rows, const Bin& columns, MapView<T> map,
                                    Real (&sums)[kWidth]) {
    const int height = rows.count, width = columns.count;
    for (int first = 0; first < width; first += kLoadsInFlight) {
      Tap<Real> taps[kLoadsInFlight];
      TF_ROI_UNROLL
      for (int i = 0; i < kLoadsInFlight; ++i) taps[i] = columns.taps[Min(first + i, width - 1)];
      TF_ROI_NO_UNROLL
      for (int y = 0; y < height; ++y) {
        const Tap<Real> row = rows.taps[y];
        const T* line = map.Row(row.index);
        Pack<T, kWidth> packs[kLoadsInFlight] = {};
        TF_ROI_UNROLL
        for (int i = 0; i < kLoadsInFlight; ++i) {
          if (first + i < width) packs[i] = Pack<T, kWidth>::Load(map.At(line, taps[i].index));
        }
        TF_ROI_UNROLL
        for (int i = 0; i < kLoadsInFlight; ++i) packs[i].AddTo(row.weight * taps[i].weight, sums);
      }
    }
  }

  static TF_ROI_DEVICE void AddSamples(const typename Grid::Samples& rows,
                                       const typename Grid::Samples& columns, MapView<T> map,
                                       Real (&sums)[kWidth]) {
    rows.ForEachMeanTap([&](Tap<Real> y) {
      // A sum for each row keeps the rounding error of a large bin small.
      Real row_sums[kWidth] = {};
      columns.ForEachMeanTap([&](Tap<Real> x) {
        Pack<T, kWidth>::Load(map.At(y.index, x.index)).AddTo(x.weight, row_sums);
      });
      TF_ROI_UNROLL
      for (int i = 0; i < kWidth; ++i) sums[i] = MultiplyAdd(y.weight, row_sums[i], sums[i]);
    });
  }
};

template <typename T, int kWidth, typename Grid>
struct AverageGradient : AlignGeometry<T, kWidth, Grid> {
  using Real = RealFor<T>;

  struct alignas(16) Bin {
    Real weights[kTileSide];  // Of the tile's pixels.
  };

  TF_ROI_DEVICE unsigned PlanBin(const Grid& box, bool is_row, int index, int first,
                                 Bin* bin) const {
    const auto samples = box.Bin(is_row, index);
    unsigned touched = 0;
    *bin = {};
    samples.ForEachMeanTap([&](Tap<Real> tap) {
      if (!Range{first, first + kTileSide}.Contains(tap.index)) return;
      bin->weights[tap.index - first] = tap.weight;
      touched |= 1 << (tap.index - first);
    });
    return touched;
  }

  TF_ROI_DEVICE void Gather(const Bin& row, const Bin* columns, const GradientRow<T>& gradient,
                            Real (&sums)[kTileSide][kWidth]) const {
    const Real row_weight = row.weights[gradient.y % kTileSide];
    for (int first = gradient.columns.begin; first < gradient.columns.end;
         first += kLoadsInFlight) {
      Pack<T, kWidth> packs[kLoadsInFlight] = {};
      TF_ROI_UNROLL
      for (int i = 0; i < kLoadsInFlight; ++i) {
        if (first + i >= gradient.columns.end) continue;
        packs[i] = Pack<T, kWidth>::Load(gradient.values + int64_t{first + i} * gradient.channels);
      }
      TF_ROI_UNROLL
      for (int i = 0; i < kLoadsInFlight; ++i) {
        if (first + i >= gradient.columns.end) break;
        const Bin column = columns[first + i];
        TF_ROI_UNROLL
        for (int x = 0; x < kTileSide; ++x) {
          // Zero times a NaN must not reach a pixel that the bin never read.
          if (column.weights[x] != 0) packs[i].AddTo(row_weight * column.weights[x], sums[x]);
        }
      }
    }
  }
};

// A rotated bin has no taps along an axis, so each thread walks its samples.
template <typename T, int kWidth>
struct Average<T, kWidth, RotatedGrid<RealFor<T>>>
    : AlignGeometry<T, kWidth, RotatedGrid<RealFor<T>>> {
  using Real = RealFor<T>;

  struct Bin {
    RotatedGrid<Real> grid;
    int index;
  };

  TF_ROI_DEVICE void PlanBin(const RotatedGrid<Real>& box, bool, int index, Bin* bin) const {
    *bin = {box, index};
  }

  TF_ROI_DEVICE void Compute(const Bin& row, const Bin& column, MapView<T> map,
                             CropView<T> crop) const {
    Real sums[kWidth] = {};
    row.grid.ForEachTap(row.index, column.index, row.grid.map(), [&](int y, int x, Real weight) {
      Pack<T, kWidth>::Load(map.At(y, x)).AddTo(weight, sums);
    });
    Pack<T, kWidth>::Store(sums, crop.values);
  }
};

template <typename T, int kWidth>
struct AverageGradient<T, kWidth, RotatedGrid<RealFor<T>>>
    : AlignGeometry<T, kWidth, RotatedGrid<RealFor<T>>> {
  using Real = RealFor<T>;

  struct Bin {
    const RotatedGrid<Real>* grid;  // In the workspace.
    int index;
  };

  // A row of bins is matched with the tile's rows, and a column with its columns.
  TF_ROI_DEVICE unsigned PlanBin(const RotatedGrid<Real>& box, bool is_row, int index, int first,
                                 Bin* bin) const {
    *bin = {&box, index};
    const Range own{index, index + 1};
    const Rectangle all = box.all_bins();
    const Rectangle pixels = box.Pixels({is_row ? own : all.rows, is_row ? all.columns : own});
    return TileBits(is_row ? pixels.rows : pixels.columns, first);
  }

  TF_ROI_DEVICE void Gather(const Bin& row, const Bin* columns, const GradientRow<T>& gradient,
                            Real (&sums)[kTileSide][kWidth]) const {
    const Rectangle window{{gradient.y, gradient.y + 1},
                           {gradient.left, gradient.left + kTileSide}};
    for (int bin = gradient.columns.begin; bin < gradient.columns.end; ++bin) {
      Real weights[kTileSide] = {};
      bool touches = false;
      row.grid->ForEachTap(row.index, columns[bin].index, window, [&](int, int x, Real weight) {
        touches = true;
        TF_ROI_UNROLL
        for (int i = 0; i < kTileSide; ++i) weights[i] += x == gradient.left + i ? weight : 0;
      });
      if (!touches) continue;
      const auto pack = Pack<T, kWidth>::Load(gradient.values + int64_t{bin} * gradient.channels);
      TF_ROI_UNROLL
      for (int i = 0; i < kTileSide; ++i) {
        if (weights[i] != 0) pack.AddTo(weights[i], sums[i]);
      }
    }
  }
};

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_MEANS_H_
