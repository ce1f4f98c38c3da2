// RoIAlign's means in rotated boxes. Their geometry is in float64 and has no taps along an axis, so
// the weights are put into shared memory once for all of a block's channels.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_ROTATED_MEANS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_ROTATED_MEANS_H_

#include "cc/cuda/regions/crop_blocks.h"
#include "cc/cuda/regions/gradient_tiles.h"
#include "cc/families/roi_align/cuda/geometry.h"
#include "cc/families/roi_align/cuda/sample_cursor.h"

namespace tf_roi::cuda {

// In rounds: each thread places some samples, and then each adds up some bins.
template <typename T, int kWidth, typename Feature = T>
struct RotatedAverage : AlignGeometry<RealFor<T>, RotatedGrid<RealFor<T>>>,
                        OnChannels<T, kWidth, Feature> {
  using Real = RealFor<T>;
  using Grid = RotatedGrid<Real>;
  using Block = CropBlock<Feature, T>;
  static constexpr int kCorners = 4;
  static constexpr int kRoundSamples = Grid::kWorthSearching * Grid::kWorthSearching;
  static_assert(kRoundSamples >= kLargeCropThreads);

  struct alignas(16) PlacedSample {
    int64_t offsets[kCorners];  // In the image.
    Real weights[kCorners];     // 0 for a pixel that must not be read.
  };

  // Takes a sample's taps.
  class Placer {
   public:
    TF_ROI_DEVICE Placer(MapView<Feature> map, PlacedSample* sample) : map_(map), sample_(sample) {
      *sample = {};
    }

    TF_ROI_DEVICE void operator()(int y, int x, Real weight) {
      sample_->offsets[corner_] = map_.At(y, x) - map_.data;
      sample_->weights[corner_++] = weight;
    }

   private:
    const MapView<Feature> map_;
    PlacedSample* const sample_;
    int corner_ = 0;
  };

  struct Plan {
    Grid grid;
    int of_bin;  // Its `few_samples()`.
    PlacedSample samples[kRoundSamples];
  };

  TF_ROI_DEVICE void PlanPatch(const Grid& box, const Rectangle&, Plan* plan) const {
    if (threadIdx.x == 0) plan->grid = box, plan->of_bin = box.few_samples();
  }

  TF_ROI_DEVICE void ComputePatch(Plan* plan, const Block& block) const {
    const int of_bin = plan->of_bin;
    if (of_bin == 0) return WalkSamples(plan, block);
    for (Range bins{0, 0}; bins.end < block.bins();) {
      if (bins.end > 0) __syncthreads();  // The samples are about to be replaced.
      bins = {bins.end, Min(bins.end + kRoundSamples / of_bin, block.bins())};
      PlaceSamples(block, bins, of_bin, plan);
      __syncthreads();
      block.ForEachBin(bins, [&](int row, int column, CropView<T> crop) {
        const int bin = row * block.patch.columns.size() + column;
        Real sums[kWidth] = {};
        AddSamples(plan->samples + (bin - bins.begin) * of_bin, of_bin, block.map, sums);
        Pack<T, kWidth>::Store(sums, crop.values);
      });
    }
  }

  static TF_ROI_DEVICE void PlaceSamples(const Block& block, Range bins, int of_bin, Plan* plan) {
    const auto& [rows, columns] = block.patch;
    for (int item = threadIdx.x; item < bins.size() * of_bin; item += blockDim.x) {
      const int bin = bins.begin + item / of_bin;
      plan->grid.ForEachTapOfSample(rows.begin + bin / columns.size(),
                                    columns.begin + bin % columns.size(), item % of_bin,
                                    plan->grid.map(), Placer(block.map, plan->samples + item));
    }
  }

  static TF_ROI_DEVICE void AddSamples(const PlacedSample* samples, int count, MapView<Feature> map,
                                       Real (&sums)[kWidth]) {
    TF_ROI_NO_UNROLL
    for (int number = 0; number < count; ++number) {
      const PlacedSample sample = samples[number];
      Pack<Feature, kWidth> packs[kCorners] = {};
      TF_ROI_UNROLL
      for (int i = 0; i < kCorners; ++i) {
        if (sample.weights[i] != 0)
          packs[i] = Pack<Feature, kWidth>::Load(map.data + sample.offsets[i]);
      }
      TF_ROI_UNROLL
      for (int i = 0; i < kCorners; ++i) packs[i].AddTo(sample.weights[i], sums);
    }
  }

  // For bins with more samples than a round. The threads that have a bin's channels place its
  // samples.
  static TF_ROI_DEVICE void WalkSamples(Plan* plan, const Block& block) {
    const Grid& grid = plan->grid;
    const auto& [rows, columns] = block.patch;
    const int lanes = 1 << block.log_lanes, lane = threadIdx.x & (lanes - 1);
    const int at_once = blockDim.x >> block.log_lanes;
    PlacedSample* const of_bin = plan->samples + (threadIdx.x - lane);
    for (int first = 0; first < block.bins(); first += at_once) {
      const int bin = first + (threadIdx.x >> block.log_lanes);
      SampleCursor<Real> cursor(grid, rows.begin + bin / columns.size(),
                                columns.begin + bin % columns.size(), bin < block.bins(), lane,
                                lanes);
      const auto place_next = [&] {
        Placer placer(block.map, of_bin + lane);
        return cursor.Next(
            [&](Point place, Point) { grid.ForEachTapAt(place, grid.map(), placer); });
      };
      Real sums[kWidth] = {};
      while (__syncthreads_or(place_next())) {
        if (block.has_channels) AddSamples(of_bin, cursor.busy_lanes(), block.map, sums);
        __syncthreads();
      }
      block.ForEachBin(
          {first, Min(first + at_once, block.bins())},
          [&](int, int, CropView<T> crop) { Pack<T, kWidth>::Store(sums, crop.values); });
    }
  }
};

// A patch has a bin for each lane of the warp that plans it.
template <typename T, int kWidth>
struct RotatedAverageGradient : AlignGeometry<RealFor<T>, RotatedGrid<RealFor<T>>>,
                                OnChannels<T, kWidth> {
  using Real = RealFor<T>;
  // The half types would just miss a second block.
  static constexpr int kLeastBlocks = sizeof(T) == 2 ? 2 : 1;

  struct Slot {
    TileWeights<Real> weights[kTileSide][kWarp];  // For each row of the tile, and each bin.
    unsigned rows[kTileSide];                     // For each row of the tile, a bit for each bin.
    uint8_t bin_rows[kWarp], bin_columns[kWarp];  // In the patch.
  };

  static Patches Cut(const RegionProblem& problem) {
    const int width = Min(problem.crop_width, 8);
    return Patches::Of(problem, kWarp / width, width);
  }

  TF_ROI_DEVICE void PlanPatch(const RotatedGrid<Real>& box, const Rectangle& bins,
                               const Tile& tile, Slot* slot) const {
    const int lane = threadIdx.x % kWarp;
    const int row = lane / bins.columns.size(), column = lane % bins.columns.size();
    slot->bin_rows[lane] = row, slot->bin_columns[lane] = column;
    TF_ROI_UNROLL
    for (int y = 0; y < kTileSide; ++y) slot->weights[y][lane] = {};
    unsigned touched_rows = 0;
    if (row < bins.rows.size()) {
      const Rectangle window{{tile.top, tile.top + kTileSide}, {tile.left, tile.left + kTileSide}};
      box.ForEachTap(bins.rows.begin + row, bins.columns.begin + column, window,
                     [&](int y, int x, Real weight) {
                       slot->weights[y - tile.top][lane].of[x - tile.left] += weight;
                       touched_rows |= 1 << (y - tile.top);
                     });
    }
    TF_ROI_UNROLL
    for (int y = 0; y < kTileSide; ++y) {
      const unsigned touching = __ballot_sync(kWholeWarp, touched_rows >> y & 1);
      if (lane == 0) slot->rows[y] = touching;
    }
  }

  TF_ROI_DEVICE void GatherPatch(const Slot& slot, const PatchGradient<T>& gradient,
                                 Real (&sums)[kTileSide][kWidth]) const {
    const int y = gradient.y & (kTileSide - 1);
    for (unsigned loaded = slot.rows[y], added = loaded; loaded;) {
      Pack<T, kWidth> packs[kLoadsInFlight] = {};
      TF_ROI_UNROLL
      for (int i = 0; i < kLoadsInFlight; ++i) {
        if (!loaded) continue;
        const int lane = PopLowestBit(&loaded);
        const int bin = slot.bin_rows[lane] * gradient.crop_width + slot.bin_columns[lane];
        packs[i] = Pack<T, kWidth>::Load(gradient.values + int64_t{bin} * gradient.channels);
      }
      TF_ROI_UNROLL
      for (int i = 0; i < kLoadsInFlight; ++i) {
        if (added) slot.weights[y][PopLowestBit(&added)].Spread(packs[i], 1, sums);
      }
    }
  }
};

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_ROTATED_MEANS_H_
