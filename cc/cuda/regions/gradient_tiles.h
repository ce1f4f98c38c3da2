// The backward pass of a region operator, without floating-point atomics. A block owns a slab of
// channels of one tile of the gradient. It finds the patches that touch the tile, in index order,
// gathers from them into registers, and writes each value once.
//
// A tile with many patches is crowded, and is put off to a second launch. There a block takes few
// channels, and its threads share out the patches and add their sums in a fixed order. Which tiles
// are crowded depends on the boxes alone, so the bits are the same on every run.
//
// An `Operator` derives from its `Geometry`, and has:
//   T, kWidth                             the feature type, and the channels that a thread takes
//   Patches Cut(problem)
//   Slot, PlanPatch(box, bins, Tile, Slot*)   what a tile needs of a patch, planned by one warp
//   GatherPatch(Slot, PatchGradient, sums)    adds the patch to one row of the tile
// `GradientByAxes` gives the last four to an operator whose rows and columns are independent.
#ifndef TF_ROI_CC_CUDA_REGIONS_GRADIENT_TILES_H_
#define TF_ROI_CC_CUDA_REGIONS_GRADIENT_TILES_H_

#include "cc/cuda/regions/tile_plan.h"
#include "cc/cuda/runtime/packs.h"

namespace tf_roi::cuda {

constexpr int kTileThreads = 256;
constexpr int kCrowdedLanes = 16;
constexpr int kCrowdedBlocks = 16;   // For each multiprocessor. They loop over the crowded tiles.
constexpr int kCrowdedPatches = 32;  // More than this many make a tile crowded.
constexpr int kWindowPatches = kWarp * kWarp;

// The gradient of a patch's bins, from a thread's first channel, and the pixels that it goes to.
template <typename T>
struct PatchGradient {
  const T* values;
  int64_t* winners;
  int channels;  // From one bin to the next.
  int crop_width;
  int y;     // The thread's row of the map.
  int left;  // The tile's first column.
  int map_width;

  TF_ROI_DEVICE PatchGradient FromRow(int row) const {
    PatchGradient moved = *this;
    const int64_t offset = int64_t{row * crop_width} * channels;
    moved.values += offset;
    moved.winners = winners ? winners + offset : nullptr;
    return moved;
  }
};

// What one bin gives to neighbouring pixels of a row or a column.
template <typename Real>
struct alignas(16) TileWeights {
  Real of[kTileSide];

  template <typename Gradient, int kWidth>
  TF_ROI_DEVICE void Spread(const Gradient& gradient, Real factor,
                            Real (&sums)[kTileSide][kWidth]) const {
    const TileWeights weights = *this;  // In wide loads.
    TF_ROI_UNROLL
    for (int i = 0; i < kTileSide; ++i) {
      // Zero times a NaN must not reach a pixel that the bin never read.
      if (weights.of[i] != 0) gradient.AddTo(factor * weights.of[i], sums[i]);
    }
  }
};

// A bit for each of a tile's pixels, from `first`, that lies in `pixels`.
TF_ROI_DEVICE unsigned TileBits(Range pixels, int first) {
  const Range inside = pixels.Intersect({first, first + kTileSide});
  return inside.empty() ? 0 : ((1u << inside.size()) - 1) << (inside.begin - first);
}

// `Axes` has:
//   Bin, PlanBin(box, is_row, bin, first pixel, Bin*)   returns a bit for each pixel it may touch
//   Gather(row Bin, column Bins, Range of those, PatchGradient of the row, sums)
template <typename Axes>
struct GradientByAxes : Axes {
  struct Slot {
    typename Axes::Bin bins[kWarp];  // Rows, then columns.
    uint16_t rows[kTileSide];        // For each row of the tile, a bit for each bin.
    Range columns;                   // The bins that touch the tile.
  };

  static Patches Cut(const RegionProblem& problem) {
    return Patches::Of(problem, kPatchSide, kPatchSide);
  }

  TF_ROI_DEVICE void PlanPatch(const typename Axes::Box& box, const Rectangle& bins,
                               const Tile& tile, Slot* slot) const {
    const AxisLane own(bins);
    const int lane = threadIdx.x % kWarp, first = own.is_row ? tile.top : tile.left;
    const unsigned pixels =
        own.exists ? this->PlanBin(box, own.is_row, own.bin, first, &slot->bins[lane]) : 0;
    unsigned columns = 0;
    TF_ROI_UNROLL
    for (int pixel = 0; pixel < kTileSide; ++pixel) {
      const unsigned touching = __ballot_sync(kWholeWarp, pixels >> pixel & 1);
      if (lane == 0) slot->rows[pixel] = static_cast<uint16_t>(touching);
      columns |= touching >> kPatchSide;
    }
    if (lane != 0) return;
    slot->columns = columns ? Range{__ffs(columns) - 1, kWarp - __clz(columns)} : Range{0, 0};
  }

  template <typename T, typename Sums>
  TF_ROI_DEVICE void GatherPatch(const Slot& slot, const PatchGradient<T>& gradient,
                                 Sums& sums) const {
    for (unsigned rows = slot.rows[gradient.y & (kTileSide - 1)]; rows;) {
      const int row = PopLowestBit(&rows);
      this->Gather(slot.bins[row], slot.bins + kPatchSide, slot.columns, gradient.FromRow(row),
                   sums);
    }
  }
};

template <typename Operator>
class TileBlock {
 public:
  using T = typename Operator::T;
  using Real = RealFor<T>;
  using Plan = TilePlan<typename Operator::Box>;
  using Slot = typename Operator::Slot;
  static constexpr int kWidth = Operator::kWidth;
  static constexpr int kBatch = Min<int>(kCrowdedPatches, (28 << 10) / sizeof(Slot));

  struct Shared {
    unsigned hits[kWarp];     // A bit for each patch of a window.
    int64_t offsets[kBatch];  // Of each slot's first bin in the crops.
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
    int filled = 0, hits = 0;
    const Range patches =
        kWidth == 1 ? plan_.PatchesNear(regions_.problem, tile_) : Range{0, plan_.patches};
    for (int window = patches.begin; window < patches.end; window += kWindowPatches) {
      if (!FindHits(window)) continue;
      // Every warp walks all the hits, and plans its share of them.
      unsigned words = __ballot_sync(kWholeWarp, shared_.hits[threadIdx.x % kWarp] != 0);
      if (!kCrowded) {
        for (unsigned rest = words; rest;) hits += __popc(shared_.hits[PopLowestBit(&rest)]);
        if (hits > kCrowdedPatches) return false;
      }
      while (words) {
        const int word = PopLowestBit(&words);
        for (unsigned bits = shared_.hits[word]; bits; ++filled) {
          const int patch = window + word * kWarp + PopLowestBit(&bits);
          if ((kCrowded || kBatch < kCrowdedPatches) && filled == kBatch) {
            GatherBatch(filled);
            __syncthreads();  // The slots are about to be refilled.
            filled = 0;
          }
          if ((filled & (warps - 1)) == warp) PlanPatch(patch, filled);
        }
      }
      if (window + kWindowPatches < patches.end) __syncthreads();  // Likewise the hits.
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
                       Touches(plan_.spans[window + i]) && IsOnStripes(window + i);
      const unsigned word = __ballot_sync(kWholeWarp, hit);
      if (i % kWarp == 0) shared_.hits[i / kWarp] = word;
    }
    __syncthreads();
    return true;
  }

  TF_ROI_DEVICE int64_t OfChannel(const Steps& steps) const {
    return channel_ * (kWidth == 1 ? steps.channel : 1);
  }

  // By value, for a single load.
  TF_ROI_DEVICE bool Touches(TileSpan span) const {
    return span.rows.Contains(tile_.place.rows.begin) &
           span.columns.Contains(tile_.place.columns.begin);
  }

  TF_ROI_DEVICE bool IsOnStripes(int patch) const {
    if (!Operator::kHasGaps) return true;
    return plan_.stripes[2 * patch].Has(tile_.top) & plan_.stripes[2 * patch + 1].Has(tile_.left);
  }

  // By one warp.
  TF_ROI_DEVICE void PlanPatch(int patch, int slot) {
    const auto own = plan_.FindPatch(regions_.problem, patch);
    const Rectangle bins = plan_.of_crop.Bins(regions_.problem, own.number);
    op_.PlanPatch(plan_.boxes[own.box], bins, tile_, &shared_.slots[slot]);
    if (threadIdx.x % kWarp != 0) return;
    shared_.offsets[slot] = regions_.BinOffset(own.box, bins.rows.begin, bins.columns.begin);
  }

  TF_ROI_DEVICE void GatherBatch(int filled) {
    __syncthreads();
    const RegionProblem& problem = regions_.problem;
    if (channel_ >= problem.channels) return;
    for (int slot = way_; slot < filled; slot += ways_) {
      const int64_t offset = shared_.offsets[slot] + OfChannel(problem.crop_steps);
      const PatchGradient<T> gradient{
          static_cast<const T*>(problem.crops) + offset,
          problem.winners ? static_cast<int64_t*>(problem.winners) + offset : nullptr,
          static_cast<int>(problem.crop_steps.pixel),
          problem.crop_width,
          tile_.top + row_,
          tile_.left,
          regions_.levels()[tile_.level].width};
      op_.GatherPatch(shared_.slots[slot], gradient, sums_);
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
    const RegionProblem& problem = regions_.problem;
    if (way_ != 0 || channel_ >= problem.channels || tile_.top + row_ >= level.rows()) return;
    const Steps& steps = level.steps;
    T* to = static_cast<T*>(level.data) + steps.To(tile_.top + row_, tile_.left) + OfChannel(steps);
    int image = tile_.image;
    if (kWidth == 1 && problem.position_sensitive) {
      const int bin = image / static_cast<int>(problem.boxes.images);
      image %= static_cast<int>(problem.boxes.images);
      to += steps.ToBin(bin / problem.crop_width, bin % problem.crop_width);
    }
    TF_ROI_UNROLL
    for (int x = 0; x < kTileSide; ++x) {
      if (tile_.left + x >= level.width) break;
      Pack<T, kWidth>::Store(sums_[x], to + image * steps.item + x * steps.pixel);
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

template <typename Operator, bool kCrowded>
__global__ void __launch_bounds__(kTileThreads, TF_ROI_LEAST_BLOCKS(Operator::kLeastBlocks))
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
  const typename Operator::Geometry& geometry = op;
  TF_ROI_RETURN_IF_ERROR(
      PlanTiles(regions, levels, geometry, op.Cut(regions.problem), context, &plan));
  const int64_t tiles = plan.tiles, packs = regions.problem.channels / Operator::kWidth;
  const auto launch = [&](auto kernel, int most_lanes, int64_t most_blocks, int most_threads) {
    const int log_lanes = LogLanes(packs, most_lanes);
    const int slabs = static_cast<int>(CeilDiv<int64_t>(packs, 1 << log_lanes));
    return Launch(context, kernel, Min(tiles * slabs, most_blocks), most_threads, regions, op, plan,
                  slabs, log_lanes);
  };
  int multiprocessors;
  TF_ROI_RETURN_IF_ERROR(CountMultiprocessors(&multiprocessors));
  int lanes = 1 << LogLanes(packs, kTileThreads / kTileSide);
  int threads = Max(lanes * kTileSide, 2 * kWarp);
  // With few tiles, the time is that of one thread's patches. So all are shared out as if crowded.
  if (tiles * CeilDiv<int64_t>(packs, lanes) < multiprocessors * kWantedBlocks) {
    lanes = kCrowdedLanes, threads = kTileThreads;
  }
  TF_ROI_RETURN_IF_ERROR(launch(GradientKernel<Operator, false>, lanes, INT64_MAX, threads));
  if (plan.patches <= kCrowdedPatches) return {};
  return launch(GradientKernel<Operator, true>, kCrowdedLanes, multiprocessors * kCrowdedBlocks,
                kTileThreads);
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_REGIONS_GRADIENT_TILES_H_
