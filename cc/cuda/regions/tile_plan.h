// Cuts the maps' gradients into tiles, and notes which tiles each patch of a crop touches.
#ifndef TF_ROI_CC_CUDA_REGIONS_TILE_PLAN_H_
#define TF_ROI_CC_CUDA_REGIONS_TILE_PLAN_H_

#include <string.h>

#include "cc/cuda/regions/patches.h"
#include "cc/cuda/regions/regions.h"

namespace tf_roi::cuda {

constexpr int kTileSide = 4;
constexpr int kGroupPatches = 256;

// Tiles are placed in one plane: the rows of tiles of each level and image lie below those of the
// one before. A rectangle in it says where a patch lies, with no field for level or image.
// With position-sensitive maps, a patch is one bin, whose channels count as a batch of their own.
struct alignas(16) TileSpan : Rectangle {};

// A patch of a volume leaves most of its span untouched. So it also has a bit for
// each row of tiles that it may touch, counted modulo 128, and likewise for the columns.
struct alignas(16) Stripes {
  static constexpr int kCount = 128;
  unsigned words[kCount / 32];

  template <typename Box>
  static TF_ROI_DEVICE Stripes Of(const Box& box, bool is_row, Range bins) {
    __uint128_t bits = 0;
    box.ForEachBand(is_row, bins, [&](Range pixels) {
      const int first = pixels.begin / kTileSide;
      const int end = pixels.empty() ? 0 : Min(CeilDiv(pixels.end, kTileSide), first + kCount);
      for (int tile = first; tile < end; ++tile) bits |= __uint128_t{1} << tile % kCount;
    });
    Stripes stripes;
    memcpy(stripes.words, &bits, sizeof(bits));
    return stripes;
  }

  TF_ROI_DEVICE bool Has(unsigned pixel) const {
    const unsigned bit = pixel / kTileSide % kCount;
    return words[bit / 32] >> bit % 32 & 1;
  }
};

struct Tile {
  int level;
  int image;  // Counts on through the batches of position-sensitive bins.
  int top;    // In pixels.
  int left;
  Rectangle place;  // In the plane of tiles.
};

struct TileCounts {
  int64_t rows = 0;
  int64_t tiles = 0;

  TF_ROI_INLINE void Add(const Level& level) {
    const int64_t down = level.width ? CeilDiv(level.rows(), kTileSide) : 0;
    rows += down;
    tiles += down * CeilDiv(level.width, kTileSide);
  }
};

// The workspace of a backward pass: linear in patches plus tiles.
template <typename Box>
struct TilePlan {
  TileCounts per_image;
  int64_t tiles;
  Patches of_crop;
  int patches;
  Box* boxes;
  TileSpan* spans;   // For each patch.
  Stripes* stripes;  // For each patch, those of its rows and of its columns.
  // Each covers kGroupPatches spans, so that other images' boxes are skipped fast.
  TileSpan* groups;
  int* crowded;  // How many tiles were put off for having too many boxes, and then which.

  struct Patch {
    int box;
    int number;  // In its crop.
  };

  // Neighbours lie in one batch, so that their group's span is small.
  TF_ROI_DEVICE Patch FindPatch(const RegionProblem& problem, int index) const {
    const int divisor =
        problem.position_sensitive ? static_cast<int>(problem.boxes.count) : of_crop.count;
    const int outer = index / divisor, inner = index % divisor;
    return problem.position_sensitive ? Patch{inner, outer} : Patch{outer, inner};
  }

  // Holds those of the tile's batch, and starts with a group.
  TF_ROI_DEVICE Range PatchesNear(const RegionProblem& problem, const Tile& tile) const {
    if (!problem.position_sensitive) return {0, patches};
    const int boxes = static_cast<int>(problem.boxes.count);
    const int first = tile.image / static_cast<int>(problem.boxes.images) * boxes;
    return {first - first % kGroupPatches, first + boxes};
  }

  TF_ROI_DEVICE Tile FindTile(const Level* levels, unsigned index) const {
    const int image = index / static_cast<unsigned>(per_image.tiles);
    index %= static_cast<unsigned>(per_image.tiles);
    int level = 0;
    TileCounts before;
    for (TileCounts through; through.Add(levels[level]), through.tiles <= index; ++level) {
      before = through;
    }
    index -= before.tiles;
    const unsigned across = CeilDiv(levels[level].width, kTileSide);
    const int y = index / across, x = index % across;
    const int row = static_cast<int>(image * per_image.rows + before.rows) + y;
    return {level, image, y * kTileSide, x * kTileSide, {{row, row + 1}, {x, x + 1}}};
  }

  TF_ROI_DEVICE Rectangle Span(const Level* levels, int level, int64_t image,
                               const Rectangle& pixels) const {
    TileCounts before;
    for (int i = 0; i < level; ++i) before.Add(levels[i]);
    const int top = static_cast<int>(image * per_image.rows + before.rows);
    return {{top + pixels.rows.begin / kTileSide, top + CeilDiv(pixels.rows.end, kTileSide)},
            {pixels.columns.begin / kTileSide, CeilDiv(pixels.columns.end, kTileSide)}};
  }
};

// A `Geometry` is the part of an operator that knows nothing of the channels. It has:
//   Real                               the type of the boxes
//   Box MakeBox(region, level, problem), with Box::Pixels(bins)
//   kHasGaps                           whether to use Stripes, which need Box::ForEachBand
template <typename Geometry>
__global__ void __launch_bounds__(kGroupPatches, 1)
    PlanTilesKernel(const __grid_constant__ DeviceRegions regions, Geometry geometry,
                    TilePlan<typename Geometry::Box> plan) {
  __shared__ Rectangle group;
  if (threadIdx.x == 0) {
    group = {{INT32_MAX, 0}, {INT32_MAX, 0}};
    if (blockIdx.x == 0) plan.crowded[0] = 0;
  }
  __syncthreads();
  const int patch = blockIdx.x * kGroupPatches + threadIdx.x;
  if (patch < plan.patches) {
    Rectangle span{};
    const RegionProblem& problem = regions.problem;
    const auto own = plan.FindPatch(problem, patch);
    const auto region = regions.Locate<typename Geometry::Real>(own.box);
    if (region.verdict == Verdict::kUsable) {
      const auto box = geometry.MakeBox(region, regions.levels()[region.level], problem);
      const Rectangle bins = plan.of_crop.Bins(problem, own.number), pixels = box.Pixels(bins);
      if (own.number == 0) plan.boxes[own.box] = box;
      if constexpr (Geometry::kHasGaps) {
        plan.stripes[2 * patch] = Stripes::Of(box, true, bins.rows);
        plan.stripes[2 * patch + 1] = Stripes::Of(box, false, bins.columns);
      }
      if (!pixels.empty()) {
        const int64_t before = problem.position_sensitive ? own.number * problem.boxes.images : 0;
        span = plan.Span(regions.levels(), region.level, before + region.image, pixels);
        atomicMin(&group.rows.begin, span.rows.begin);
        atomicMax(&group.rows.end, span.rows.end);
        atomicMin(&group.columns.begin, span.columns.begin);
        atomicMax(&group.columns.end, span.columns.end);
      }
    }
    plan.spans[patch] = {span};
  }
  __syncthreads();
  if (threadIdx.x == 0) plan.groups[blockIdx.x] = {group};
}

// `levels` is the host's copy.
template <typename Geometry>
Status PlanTiles(const DeviceRegions& regions, const Level* levels, const Geometry& geometry,
                 Patches of_crop, const Context& context, TilePlan<typename Geometry::Box>* plan) {
  const RegionProblem& problem = regions.problem;
  plan->of_crop = problem.position_sensitive ? Patches::Of(problem, 1, 1) : of_crop;
  for (int level = 0; level < problem.num_levels; ++level) plan->per_image.Add(levels[level]);
  plan->tiles = problem.boxes.images * plan->per_image.tiles * problem.planes();
  const int64_t patches = problem.boxes.count * plan->of_crop.count;
  // The margin lets the kernels count past the last patch in an int.
  TF_ROI_RETURN_IF_ERROR(CheckGridSize(Max(plan->tiles, 2 * patches)));
  plan->patches = static_cast<int>(patches);
  const int groups = CeilDiv(plan->patches, kGroupPatches);
  TF_ROI_RETURN_IF_ERROR(Allocate(context, problem.boxes.count, &plan->boxes));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, patches, &plan->spans));
  if (Geometry::kHasGaps) TF_ROI_RETURN_IF_ERROR(Allocate(context, 2 * patches, &plan->stripes));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, groups, &plan->groups));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, 1 + plan->tiles, &plan->crowded));
  return Launch(context, PlanTilesKernel<Geometry>, groups, kGroupPatches, regions, geometry,
                *plan);
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_REGIONS_TILE_PLAN_H_
