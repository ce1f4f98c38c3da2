// The backward pass of a region operator, without floating-point atomics. A block owns a slab of
// channels of one tile of the gradient. It finds the patches that touch the tile, in index order,
// gathers from them into registers, and writes each value once.
//
// A tile with more patches than one batch is crowded, and is put off to a second launch. There a
// block takes few channels, and its threads share out the patches and add their sums in a fixed
// order. Which tiles are crowded depends on the boxes alone, so the bits are the same on every run.
//
// An `Operator` has:
//   T, kWidth                     the feature type, and the channels that a thread takes
//   Box MakeBox(region, level, problem), with Box::Pixels(bins)
//   Bin, PlanBin(box, is_row, bin, first pixel, Bin*)   returns a bit for each pixel it may touch
//   Gather(row Bin, column Bins, GradientRow, sums)     adds one row of bins to one row of the tile
#ifndef TF_ROI_CC_CUDA_REGIONS_GRADIENT_TILES_H_
#define TF_ROI_CC_CUDA_REGIONS_GRADIENT_TILES_H_

#include "cc/cuda/regions/tile_plan.h"
#include "cc/cuda/runtime/packs.h"

namespace tf_roi::cuda {

constexpr int kTileThreads = 256;
constexpr int kCrowdedLanes = 16;
constexpr int kCrowdedBlocks = 16;  // For each multiprocessor. They loop over the crowded tiles.
constexpr int kWindowPatches = kWarp * kWarp;

// One row of a patch's bins, from a thread's first channel.
template <typename T>
struct GradientRow {
  const T* values;
  int64_t* winners;
  int channels;
  Range columns;  // The bins that touch the tile.
  int y;          // The thread's row of the map.
  int left;       // The tile's first column.
  int map_width;
};

// What a tile needs of one patch.
template <typename Operator>
struct PatchSlot {
  typename Operator::Bin bins[kWarp];  // Rows, then columns.
  int64_t offset;                      // Of its first bin in the crops.
  uint16_t rows[kTileSide];            // For each row of the tile, a bit for each bin.
  Range columns;
};

// A bit for each of a tile's pixels, from `first`, that lies in `pixels`.
TF_ROI_DEVICE unsigned TileBits(Range pixels, int first) {
  const Range inside = pixels.Intersect({first, first + kTileSide});
  return inside.empty() ? 0 : ((1u << inside.size()) - 1) << (inside.begin - first);
}

TF_ROI_DEVICE int PopLowestBit(unsigned* bits) {
  const int lowest = __ffs(*bits) - 1;
  *bits &= *bits - 1;
  return lowest;
}

template <typename Operator>
class TileBlock {
 public:
  using T = typename Operator::T;
  using Real = RealFor<T>;
  using Plan = TilePlan<typename Operator::Box>;
  using Slot = PatchSlot<Operator>;
  static constexpr int kWidth = Operator::kWidth;
  static constexpr int kBatch = Min<int>(kWarp, (28 << 10) / sizeof(Slot));

  struct Shared {
    unsigned hits[kWarp];  // A bit for each patch of a window.
    union {
      Slot slots[kBatch];
      Real partial_sums[kWidth][kTileThreads];
    };
  };

  // Threads are arranged as ways, by rows of the tile, by lanes along the channels.
  TF_ROI_DEVICE TileBlock(const DeviceRegions& regions, const Operator& op, const Plan& plan,
                          Shared& shared, unsigned tile, int slab, int log_lanes)
      : regions_(regions),
        op_(op),
        plan_(plan),
        shared_(shared),
        tile_(plan.FindTile(regions.levels(), tile)),
        channel_(((slab << log_lanes) + (threadIdx.x & ((1 << log_lanes) - 1))) * kWidth),
        row_((threadIdx.x >> log_lanes) % kTileSide),
        way_((threadIdx.x >> log_lanes) / kTileSide),
        ways_((blockDim.x >> log_lanes) / kTileSide) {}

  // Unless `kCrowded`, returns false and writes nothing if the tile is crowded.
  template <bool kCrowded>
  TF_ROI_DEVICE bool Run() {
    const int warp = threadIdx.x / kWarp, warps = blockDim.x / kWarp;
    int filled = 0;
    for (int window = 0; window < plan_.patches; window += kWindowPatches) {
      if (!FindHits(window)) continue;
      // Every warp walks all the hits, and plans its share of them.
      unsigned words = __ballot_sync(kWholeWarp, shared_.hits[threadIdx.x % kWarp] != 0);
      while (words) {
        const int word = PopLowestBit(&words);
        for (unsigned bits = shared_.hits[word]; bits; ++filled) {
          const int patch = window + word * kWarp + PopLowestBit(&bits);
          if (filled == kBatch) {
            if (!kCrowded) return false;
            GatherBatch(filled);
            __syncthreads();  // The slots are about to be refilled.
            filled = 0;
          }
          if ((filled & (warps - 1)) == warp) PlanPatch(patch, &shared_.slots[filled]);
        }
      }
      if (window + kWindowPatches < plan_.patches) __syncthreads();  // Likewise the hits.
    }
    GatherBatch(filled);
    if (ways_ > 1) AddWays();
    Write();
    return true;
  }

 private:
  // Returns false, with no barrier passed, if the window cannot hold a hit.
  TF_ROI_DEVICE bool FindHits(int window) {
    unsigned groups = 0;
    TF_ROI_UNROLL
    for (int i = 0; i < kWindowPatches / kGroupPatches; ++i) {
      const int first = window + i * kGroupPatches;
      if (first < plan_.patches && Touches(plan_.groups[first / kGroupPatches])) groups |= 1 << i;
    }
    if (!groups) return false;
    for (int i = threadIdx.x; i < kWindowPatches; i += blockDim.x) {
      const bool hit = groups >> (i / kGroupPatches) & 1 && window + i < plan_.patches &&
                       Touches(plan_.spans[window + i]);
      const unsigned word = __ballot_sync(kWholeWarp, hit);
      if (i % kWarp == 0) shared_.hits[i / kWarp] = word;
    }
    __syncthreads();
    return true;
  }

  // By value, for a single load.
  TF_ROI_DEVICE bool Touches(TileSpan span) const {
    return span.rows.Contains(tile_.place.rows.begin) &
           span.columns.Contains(tile_.place.columns.begin);
  }

  // By one warp, with a lane for each bin of each axis.
  TF_ROI_DEVICE void PlanPatch(int patch, Slot* slot) {
    const int lane = threadIdx.x % kWarp;
    const bool is_row = lane < kPatchSide;
    const Rectangle bins = regions_.PatchBins(patch % regions_.patches);
    const Range own = is_row ? bins.rows : bins.columns;
    const int bin = own.begin + lane % kPatchSide;
    const unsigned pixels = bin < own.end
                                ? op_.PlanBin(plan_.boxes[patch], is_row, bin,
                                              is_row ? tile_.top : tile_.left, &slot->bins[lane])
                                : 0;
    unsigned columns = 0;
    TF_ROI_UNROLL
    for (int pixel = 0; pixel < kTileSide; ++pixel) {
      const unsigned touching = __ballot_sync(kWholeWarp, pixels >> pixel & 1);
      if (lane == 0) slot->rows[pixel] = static_cast<uint16_t>(touching);
      columns |= touching >> kPatchSide;
    }
    if (lane != 0) return;
    slot->columns = columns ? Range{__ffs(columns) - 1, kWarp - __clz(columns)} : Range{0, 0};
    slot->offset =
        regions_.BinOffset(patch / regions_.patches, bins.rows.begin, bins.columns.begin);
  }

  TF_ROI_DEVICE void GatherBatch(int filled) {
    __syncthreads();
    const RegionProblem& problem = regions_.problem;
    if (channel_ >= problem.channels) return;
    const int channels = static_cast<int>(problem.channels);
    for (int i = way_; i < filled; i += ways_) {
      const Slot& slot = shared_.slots[i];
      for (unsigned rows = slot.rows[row_]; rows;) {
        const int bin = PopLowestBit(&rows);
        const int64_t offset =
            slot.offset + int64_t{bin * problem.crop_width} * channels + channel_;
        const GradientRow<T> gradient{
            static_cast<const T*>(problem.crops) + offset,
            problem.winners ? static_cast<int64_t*>(problem.winners) + offset : nullptr,
            channels,
            slot.columns,
            tile_.top + row_,
            tile_.left,
            regions_.levels()[tile_.level].width};
        op_.Gather(slot.bins[bin], slot.bins + kPatchSide, gradient, sums_);
      }
    }
  }

  // Leaves the totals with the first way.
  TF_ROI_DEVICE void AddWays() {
    const int way_threads = blockDim.x / ways_;
    TF_ROI_UNROLL
    for (int x = 0; x < kTileSide; ++x) {
      __syncthreads();  // The memory held the slots, or the column before.
      TF_ROI_UNROLL
      for (int i = 0; i < kWidth; ++i) shared_.partial_sums[i][threadIdx.x] = sums_[x][i];
      __syncthreads();
      for (int way = 1; way_ == 0 && way < ways_; ++way) {
        TF_ROI_UNROLL
        for (int i = 0; i < kWidth; ++i) {
          sums_[x][i] += shared_.partial_sums[i][way * way_threads + threadIdx.x];
        }
      }
    }
  }

  TF_ROI_DEVICE void Write() const {
    const Level& level = regions_.levels()[tile_.level];
    const int64_t channels = regions_.problem.channels, y = tile_.top + row_;
    if (way_ != 0 || channel_ >= channels || y >= level.height) return;
    T* row =
        static_cast<T*>(level.data) + (tile_.image * level.pixels() + y * level.width) * channels;
    TF_ROI_UNROLL
    for (int x = 0; x < kTileSide; ++x) {
      if (tile_.left + x >= level.width) break;
      Pack<T, kWidth>::Store(sums_[x], row + (tile_.left + x) * channels + channel_);
    }
  }

  const DeviceRegions& regions_;
  const Operator& op_;
  const Plan& plan_;
  Shared& shared_;
  const Tile tile_;
  const int channel_;
  const int row_;
  const int way_;
  const int ways_;
  Real sums_[kTileSide][kWidth] = {};
};

// Asking for more blocks on a multiprocessor gains little, and makes registers spill.
template <typename Operator, bool kCrowded>
__global__ void __launch_bounds__(kTileThreads, 1)
    GradientKernel(const __grid_constant__ DeviceRegions regions, Operator op,
                   TilePlan<typename Operator::Box> plan, int slabs, int log_lanes) {
  using Block = TileBlock<Operator>;
  __shared__ typename Block::Shared shared;
  if constexpr (kCrowded) {
    // No barrier between items: each passes the one in FindHits before it writes to the slots.
    for (int64_t item = blockIdx.x; item < int64_t{plan.crowded[0]} * slabs; item += gridDim.x) {
      const int tile = plan.crowded[1 + item / slabs];
      Block(regions, op, plan, shared, tile, item % slabs, log_lanes).template Run<true>();
    }
  } else {
    const int tile = blockIdx.x / slabs, slab = blockIdx.x % slabs;
    if (Block(regions, op, plan, shared, tile, slab, log_lanes).template Run<false>()) return;
    // The order of this list varies from run to run, but no sum depends on it.
    if (slab == 0 && threadIdx.x == 0) plan.crowded[1 + atomicAdd(plan.crowded, 1)] = tile;
  }
}

// `levels` is the host's copy.
template <typename Operator>
Status LaunchGradient(const DeviceRegions& regions, const Level* levels, const Operator& op,
                      const Context& context) {
  TilePlan<typename Operator::Box> plan{};
  TF_ROI_RETURN_IF_ERROR(PlanTiles(regions, levels, op, context, &plan));
  const int64_t tiles = regions.problem.boxes.images * plan.per_image.tiles;
  const int64_t packs = regions.problem.channels / Operator::kWidth;
  const auto launch = [&](auto kernel, int most_lanes, int64_t most_blocks, int most_threads) {
    const int log_lanes = LogLanes(packs, most_lanes);
    const int slabs = static_cast<int>(CeilDiv<int64_t>(packs, 1 << log_lanes));
    return Launch(context, kernel, Min(tiles * slabs, most_blocks), most_threads, regions, op, plan,
                  slabs, log_lanes);
  };
  const int lanes = 1 << LogLanes(packs, kTileThreads / kTileSide);
  TF_ROI_RETURN_IF_ERROR(
      launch(GradientKernel<Operator, false>, lanes, INT64_MAX, Max(lanes * kTileSide, 2 * kWarp)));
  if (plan.patches <= TileBlock<Operator>::kBatch) return {};
  int multiprocessors;
  TF_ROI_RETURN_IF_ERROR(CountMultiprocessors(&multiprocessors));
  return launch(GradientKernel<Operator, true>, kCrowdedLanes, multiprocessors * kCrowdedBlocks,
                kTileThreads);
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_REGIONS_GRADIENT_TILES_H_
