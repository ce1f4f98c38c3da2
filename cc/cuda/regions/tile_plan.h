// Cuts the maps' gradients into tiles, and notes which tiles each patch of a crop touches.
#ifndef TF_ROI_CC_CUDA_REGIONS_TILE_PLAN_H_
#define TF_ROI_CC_CUDA_REGIONS_TILE_PLAN_H_

#include "cc/cuda/regions/regions.h"

namespace tf_roi::cuda {

constexpr int kTileSide = 4;
constexpr int kGroupPatches = 256;

// Tiles are placed in one plane: the rows of tiles of each level and image lie below those of the
// one before. A rectangle in it says where a patch lies, with no field for level or image.
struct alignas(16) TileSpan : Rectangle {};

struct Tile {
  int level;
  int image;
  int top;  // In pixels.
  int left;
  Rectangle place;  // In the plane of tiles.
};

struct TileCounts {
  int64_t rows = 0;
  int64_t tiles = 0;

  TF_ROI_INLINE void Add(const Level& level) {
    const int64_t down = level.width ? CeilDiv(level.height, kTileSide) : 0;
    rows += down;
    tiles += down * CeilDiv(level.width, kTileSide);
  }
};

// The workspace of a backward pass: linear in patches plus tiles.
template <typename Box>
struct TilePlan {
  TileCounts per_image;
  int patches;
  Box* boxes;       // For each patch.
  TileSpan* spans;  // For each patch.
  TileSpan*
      groups;    // Each covers kGroupPatches spans, so that other images' boxes are skipped fast.
  int* crowded;  // How many tiles were put off for having too many boxes, and then which.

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

template <typename Operator>
__global__ void __launch_bounds__(kGroupPatches, 1)
    PlanTilesKernel(const __grid_constant__ DeviceRegions regions, Operator op,
                    TilePlan<typename Operator::Box> plan) {
  __shared__ Rectangle group;
  if (threadIdx.x == 0) {
    group = {{INT32_MAX, 0}, {INT32_MAX, 0}};
    if (blockIdx.x == 0) plan.crowded[0] = 0;
  }
  __syncthreads();
  const int patch = blockIdx.x * kGroupPatches + threadIdx.x;
  if (patch < plan.patches) {
    Rectangle span{};
    const auto region = regions.Locate<RealFor<typename Operator::T>>(patch / regions.patches);
    if (region.verdict == Verdict::kUsable) {
      const auto box = op.MakeBox(region, regions.levels()[region.level], regions.problem);
      const Rectangle pixels = box.Pixels(regions.PatchBins(patch % regions.patches));
      plan.boxes[patch] = box;
      if (!pixels.empty()) {
        span = plan.Span(regions.levels(), region.level, region.image, pixels);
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
template <typename Operator>
Status PlanTiles(const DeviceRegions& regions, const Level* levels, const Operator& op,
                 const Context& context, TilePlan<typename Operator::Box>* plan) {
  const RegionProblem& problem = regions.problem;
  for (int level = 0; level < problem.num_levels; ++level) plan->per_image.Add(levels[level]);
  const int64_t tiles = problem.boxes.images * plan->per_image.tiles;
  const int64_t patches = problem.boxes.count * regions.patches;
  // The margin lets the kernels count past the last patch in an int.
  TF_ROI_RETURN_IF_ERROR(CheckGridSize(Max(tiles, 2 * patches)));
  plan->patches = static_cast<int>(patches);
  const int groups = CeilDiv(plan->patches, kGroupPatches);
  TF_ROI_RETURN_IF_ERROR(Allocate(context, patches, &plan->boxes));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, patches, &plan->spans));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, groups, &plan->groups));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, 1 + tiles, &plan->crowded));
  return Launch(context, PlanTilesKernel<Operator>, groups, kGroupPatches, regions, op, *plan);
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_REGIONS_TILE_PLAN_H_
