#include "cc/cuda/regions/crop_blocks.h"
#include "cc/cuda/regions/gradient_tiles.h"
#include "cc/families/roi_align/cuda/box_gradient.h"
#include "cc/families/roi_align/maxima.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

// Loads that a thread starts before it uses the first.
constexpr int kLoadsInFlight = 4;

template <typename Feature, int kChannels>
struct AlignGeometry {
  using T = Feature;
  using Real = RealFor<T>;
  using Box = AlignGrid<Real>;
  static constexpr int kWidth = kChannels;

  AlignSettings settings;

  TF_ROI_DEVICE Box MakeBox(const Region<Real>& region, const Level& level,
                            const RegionProblem& problem) const {
    return MakeAlignGrid(region, level, problem, settings);
  }

  static TF_ROI_DEVICE BinSamples<Real> Samples(const Box& box, bool is_row, int bin) {
    const AlignAxis<Real> y = box.y, x = box.x;  // Copies, so that a local box stays in registers.
    return (is_row ? AlignAxis<Real>(y) : AlignAxis<Real>(x)).Bin(bin);
  }
};

template <typename T, int kWidth>
struct Average : AlignGeometry<T, kWidth> {
  using Real = RealFor<T>;
  static constexpr int kMaxTaps = 16;

  struct Bin {
    Tap<Real> taps[kMaxTaps];
    int count;  // A bin with more taps than fit is computed from its samples.
    BinSamples<Real> samples;
  };

  TF_ROI_DEVICE void PlanBin(const AlignGrid<Real>& box, bool is_row, int index, Bin* bin) const {
    const BinSamples<Real> samples = this->Samples(box, is_row, index);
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

  static TF_ROI_DEVICE void AddSamples(const BinSamples<Real>& rows,
                                       const BinSamples<Real>& columns, MapView<T> map,
                                       Real (&sums)[kWidth]) {
    for (int iy = 0; iy < rows.count; ++iy) {
      // A sum for each row keeps the rounding error of a large bin small.
      Real row_sums[kWidth] = {};
      for (int ix = 0; ix < columns.count; ++ix) {
        ForEachCorner(rows[iy], columns[ix], [&](int, int y, int x, Real weight) {
          if (weight != 0)
            Pack<T, kWidth>::Load(map.At(y, x)).AddTo(weight * columns.share, row_sums);
        });
      }
      TF_ROI_UNROLL
      for (int i = 0; i < kWidth; ++i) sums[i] = MultiplyAdd(rows.share, row_sums[i], sums[i]);
    }
  }
};

template <typename T, int kWidth>
struct Maximum : AlignGeometry<T, kWidth> {
  using Real = RealFor<T>;
  using Bin = BinSamples<Real>;

  TF_ROI_DEVICE void PlanBin(const AlignGrid<Real>& box, bool is_row, int index, Bin* bin) const {
    *bin = this->Samples(box, is_row, index);
  }

  TF_ROI_DEVICE void Compute(const Bin& rows, const Bin& columns, MapView<T> map,
                             CropView<T> crop) const {
    BinMaximum<Real, int, kWidth> maximum;
    maximum.Find(rows, columns, this->settings.mode, [&](int y, int x, Real(&values)[kWidth]) {
      Pack<T, kWidth>::Load(map.At(y, x)).Unpack(values);
    });
    if (crop.values) Pack<T, kWidth>::Store(maximum.best, crop.values);
    if (!crop.winners) return;
    TF_ROI_UNROLL
    for (int i = 0; i < kWidth; ++i) crop.winners[i] = PackWinner(maximum.row[i], maximum.term[i]);
  }
};

// Each channel has a winner of its own, so a thread takes one.
template <typename T>
struct GivenWinners : Maximum<T, 1> {
  using Real = RealFor<T>;
  using Bin = BinSamples<Real>;

  TF_ROI_DEVICE void Compute(const Bin& rows, const Bin& columns, MapView<T> map,
                             CropView<T> crop) const {
    Real sum[1] = {};
    ForEachWinnerPixel(
        *crop.winners, rows, columns, this->settings.mode,
        [&](int y, int x, Real weight) { Pack<T, 1>::Load(map.At(y, x)).AddTo(weight, sum); });
    Pack<T, 1>::Store(sum, crop.values);
  }
};

template <typename T, int kWidth>
struct AverageGradient : AlignGeometry<T, kWidth> {
  using Real = RealFor<T>;

  struct alignas(16) Bin {
    Real weights[kTileSide];  // Of the tile's pixels.
  };

  TF_ROI_DEVICE unsigned PlanBin(const AlignGrid<Real>& box, bool is_row, int index, int first,
                                 Bin* bin) const {
    const BinSamples<Real> samples = this->Samples(box, is_row, index);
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

template <typename T>
struct WinnersGradient : AlignGeometry<T, 1> {
  using Real = RealFor<T>;
  using Bin = BinSamples<Real>;

  TF_ROI_DEVICE unsigned PlanBin(const AlignGrid<Real>& box, bool is_row, int index, int first,
                                 Bin* bin) const {
    const Bin samples = this->Samples(box, is_row, index);
    *bin = samples;
    return TileBits(samples.Pixels(), first);
  }

  TF_ROI_DEVICE void Gather(const Bin& row, const Bin* columns, const GradientRow<T>& gradient,
                            Real (&sums)[kTileSide][1]) const {
    for (int bin = gradient.columns.begin; bin < gradient.columns.end; ++bin) {
      const int64_t offset = int64_t{bin} * gradient.channels;
      const auto value = Pack<T, 1>::Load(gradient.values + offset);
      ForEachWinnerPixel(gradient.winners[offset], row, columns[bin], this->settings.mode,
                         [&](int y, int x, Real weight) {
                           TF_ROI_UNROLL
                           for (int i = 0; i < kTileSide; ++i) {
                             if (y == gradient.y && x == gradient.left + i)
                               value.AddTo(weight, sums[i]);
                           }
                         });
    }
  }
};

template <typename T, int kWidth>
Status LaunchPass(Pass pass, const DeviceRegions& regions, const Level* levels,
                  const AlignSettings& settings, const Context& context) {
  const bool average = settings.mode == AlignMode::kAverage;
  if (pass == Pass::kBoxes) {
    return Launch(context, BoxGradientKernel<T>, regions.problem.boxes.count, kBoxThreads, regions,
                  settings);
  }
  if (pass == Pass::kBackward) {
    return average
               ? LaunchGradient(regions, levels, AverageGradient<T, kWidth>{{settings}}, context)
               : LaunchGradient(regions, levels, WinnersGradient<T>{{settings}}, context);
  }
  if (average) return LaunchCrops(regions, Average<T, kWidth>{{settings}}, pass, context);
  if (pass == Pass::kForward && regions.problem.winners) {
    return LaunchCrops(regions, GivenWinners<T>{{{settings}}}, pass, context);
  }
  return LaunchCrops(regions, Maximum<T, kWidth>{{settings}}, pass, context);
}

Status Run(Pass pass, const AlignProblem& problem, const Context& context) {
  const auto launch = [&](const DeviceRegions& regions, const Level* levels) {
    return DispatchPacks(problem.dtype, problem.channels, regions.aligned,
                         [&](auto value, auto width) {
                           return LaunchPass<decltype(value), decltype(width)::value>(
                               pass, regions, levels, problem.settings, context);
                         });
  };
  return LaunchRegions(pass, problem, context, launch);
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
