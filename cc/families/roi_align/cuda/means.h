// RoIAlign's means in images and volumes, whose weights are a row's times a column's.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_MEANS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_MEANS_H_

#include "cc/cuda/regions/crop_blocks.h"
#include "cc/cuda/regions/gradient_tiles.h"
#include "cc/families/roi_align/cuda/geometry.h"

namespace tf_roi::cuda {

template <typename T, int kWidth, typename Grid, typename Feature = T>
struct Average : AlignGeometry<RealFor<T>, Grid>, OnChannels<T, kWidth, Feature> {
  using Real = RealFor<T>;
  static constexpr int kMaxTaps = 16;
  // The common kernels just fit into the 64 registers that this leaves a thread.
  static constexpr int kLeastBlocks = std::is_same_v<Grid, AlignGrid<float>> ? 4 : 1;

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

  TF_ROI_DEVICE void Compute(const Bin& rows, const Bin& columns, MapView<Feature> map,
                             CropView<T> crop) const {
    Real sums[kWidth] = {};
    if (rows.count <= kMaxTaps && columns.count <= kMaxTaps) {
      AddTaps(rows, columns, map, sums);
    } else {
      AddSamples(rows.samples, columns.samples, map, sums);
    }
    Pack<T, kWidth>::Store(sums, crop.values);
  }

  // Up to kMost columns of a bin, whose loads are in flight together.
  template <int kMost>
  struct Columns {
    Tap<Real> taps[kMost];
    int count;

    TF_ROI_DEVICE void Add(Tap<Real> row, MapView<Feature> map, Real (&sums)[kWidth]) const {
      const Feature* line = map.Row(row.index);
      Pack<Feature, kWidth> packs[kMost] = {};
      TF_ROI_UNROLL
      for (int i = 0; i < kMost; ++i) {
        if (i < count) packs[i] = Pack<Feature, kWidth>::Load(map.At(line, taps[i].index));
      }
      TF_ROI_UNROLL
      for (int i = 0; i < kMost; ++i) packs[i].AddTo(row.weight * taps[i].weight, sums);
    }

    // At the front, since a register cannot be chosen by a number.
    TF_ROI_DEVICE void Push(Tap<Real> tap) {
      TF_ROI_UNROLL
      for (int i = kMost - 1; i > 0; --i) taps[i] = taps[i - 1];
      taps[0] = tap;
      ++count;
    }
  };

  static TF_ROI_DEVICE void AddTaps(const Bin& rows, const Bin& columns, MapView<Feature> map,
                                    Real (&sums)[kWidth]) {
    const int height = rows.count, width = columns.count;
    for (int first = 0; first < width; first += kLoadsInFlight) {
      Columns<kLoadsInFlight> some{{}, width - first};
      TF_ROI_UNROLL
      for (int i = 0; i < kLoadsInFlight; ++i) {
        some.taps[i] = columns.taps[Min(first + i, width - 1)];
      }
      // A single channel leaves registers for the loads of two rows.
      TF_ROI_UNROLL_BY(kWidth == 1 ? 2 : 1)
      for (int y = 0; y < height; ++y) some.Add(rows.taps[y], map, sums);
    }
  }

  static TF_ROI_DEVICE void AddSamples(const typename Grid::Samples& rows,
                                       const typename Grid::Samples& columns, MapView<Feature> map,
                                       Real (&sums)[kWidth]) {
    // This rare path must not take more registers than the common one, which would pay for them.
    constexpr int kMost = kWidth > 4 ? 2 : kLoadsInFlight;
    Columns<kMost> some{};
    const auto add_columns = [&] {
      // A sum of their own keeps the rounding error of a large bin small.
      Real partial_sums[kWidth] = {};
      rows.ForEachMeanTap([&](Tap<Real> row) { some.Add(row, map, partial_sums); });
      TF_ROI_UNROLL
      for (int i = 0; i < kWidth; ++i) sums[i] += partial_sums[i];
      some.count = 0;
    };
    columns.ForEachMeanTap([&](Tap<Real> column) {
      some.Push(column);
      if (some.count == kMost) add_columns();
    });
    if (some.count > 0) add_columns();
  }
};

template <typename T, int kWidth, typename Grid>
struct AverageGradient : AlignGeometry<RealFor<T>, Grid>, OnChannels<T, kWidth> {
  using Real = RealFor<T>;

  using Bin = TileWeights<Real>;

  TF_ROI_DEVICE unsigned PlanBin(const Grid& box, bool is_row, int index, int first,
                                 Bin* bin) const {
    const auto samples = box.Bin(is_row, index);
    unsigned touched = 0;
    *bin = {};
    samples.ForEachMeanTap([&](Tap<Real> tap) {
      if (!Range{first, first + kTileSide}.Contains(tap.index)) return;
      bin->of[tap.index - first] = tap.weight;
      touched |= 1 << (tap.index - first);
    });
    return touched;
  }

  TF_ROI_DEVICE void Gather(const Bin& row, const Bin* columns, Range touching,
                            const PatchGradient<T>& gradient,
                            Real (&sums)[kTileSide][kWidth]) const {
    const Real row_weight = row.of[gradient.y & (kTileSide - 1)];
    for (int first = touching.begin; first < touching.end; first += kLoadsInFlight) {
      Pack<T, kWidth> packs[kLoadsInFlight] = {};
      TF_ROI_UNROLL
      for (int i = 0; i < kLoadsInFlight; ++i) {
        if (first + i >= touching.end) continue;
        packs[i] = Pack<T, kWidth>::Load(gradient.values + int64_t{first + i} * gradient.channels);
      }
      TF_ROI_UNROLL
      for (int i = 0; i < kLoadsInFlight; ++i) {
        if (first + i >= touching.end) break;
        columns[first + i].Spread(packs[i], row_weight, sums);
      }
    }
  }
};

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_MEANS_H_
