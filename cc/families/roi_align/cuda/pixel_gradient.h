// The backward pass of RoIAlign's means on images of a few channels, such as photographs or masks.
// A block for each small tile would idle there, so a thread takes one value of a few rows.
//
// A first launch turns each box's taps round: from pixels to the bins that read them. The second
// gathers from the boxes in index order, so the bits are the same on every run.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_PIXEL_GRADIENT_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_PIXEL_GRADIENT_H_

#include "cc/cuda/runtime/packs.h"
#include "cc/cuda/runtime/warp.h"
#include "cc/families/roi_align/cuda/geometry.h"

namespace tf_roi::cuda {

constexpr int kBandRows = 8;             // Of a thread.
constexpr int kStripValues = 4 * kWarp;  // Of a block, in each row.
constexpr int kMostPixelChannels = 16;

// A bin reads at most one group of pixels past the first that the next bin reads, or two with
// rounding. So `group + kRankSpacing * rank` differs for each pair of a group and a bin that reads
// it.
constexpr int kRankSpacing = 3;

// The taps of each box along one axis, by groups of `kGroup` pixels. A bin's rank is its place
// along the map, which is its number unless the box is mirrored.
template <typename Real, int kGroup>
struct TapTables {
  struct alignas(Min<int>(kGroup * sizeof(Real), kPackBytes)) Weights {
    Real of[kGroup];
  };
  struct alignas(8) Ranks : Range {};

  int groups;
  int bins;
  Ranks* ranks;  // For each group, of the bins that read it.
  Weights* weights;

  Status Open(const Context& context, int64_t boxes, int length, int bin_count) {
    groups = CeilDiv(length, kGroup), bins = bin_count;
    TF_ROI_RETURN_IF_ERROR(Allocate(context, boxes * groups, &ranks));
    return Allocate(context, boxes * (groups + kRankSpacing * bins), &weights);
  }

  TF_ROI_DEVICE Ranks& RanksAt(unsigned box, int group) const {
    return ranks[box * groups + group];
  }

  TF_ROI_DEVICE Weights& WeightsAt(unsigned box, int group, int rank) const {
    return weights[box * (groups + kRankSpacing * bins) + group + kRankSpacing * rank];
  }

  // By a whole block. Only the groups that hold `pixels` are written.
  TF_ROI_DEVICE void Fill(int box, const AlignAxis<Real>& axis, Range pixels) const {
    const int first = pixels.begin / kGroup, end = CeilDiv(pixels.end, kGroup);
    for (int group = first + threadIdx.x; group < end + kRankSpacing * bins; group += blockDim.x) {
      if (group < end) RanksAt(box, group) = {{bins, 0}};
      WeightsAt(box, group, 0) = {};
    }
    __syncthreads();
    // The edges of a huge box may round by many pixels, so that two bins would race for a weight.
    const unsigned threads = axis.is_huge() ? 1 : blockDim.x;
    for (int rank = threadIdx.x; rank < bins && threadIdx.x < threads; rank += threads) {
      axis.Bin(axis.is_mirrored() ? bins - 1 - rank : rank).ForEachMeanTap([&](Tap<Real> tap) {
        const int group = tap.index / kGroup;
        WeightsAt(box, group, rank).of[tap.index % kGroup] = tap.weight;
        atomicMin(&RanksAt(box, group).begin, rank);
        atomicMax(&RanksAt(box, group).end, rank + 1);
      });
    }
  }
};

struct alignas(16) Footprint {
  Rectangle pixels;  // Empty for a box that reads none.
  int image;
  int first_value;  // In its crop, for the ranks 0. The steps lead from one rank to the next.
  int row_step;
  int column_step;
};

// Holds all of an image's boxes. Both ends count inwards from 0, so that zeros mean none.
struct BoxesOfImage {
  int begin_from_last;
  int end;
};

template <typename Real>
struct PixelPlan {
  Footprint* footprints;
  BoxesOfImage* of_images;
  TapTables<Real, kBandRows> rows;
  TapTables<Real, 1> columns;
};

// Two blocks for each box, one for each axis.
template <typename Real>
__global__ void __launch_bounds__(kItemThreads, 1)
    TurnTapsKernel(const __grid_constant__ DeviceRegions regions, AlignGeometry<Real> geometry,
                   PixelPlan<Real> plan) {
  const RegionProblem& problem = regions.problem;
  const int box = blockIdx.x / 2;
  const bool is_row = blockIdx.x % 2, writes_footprint = is_row && threadIdx.x == 0;
  const Region<Real> region = regions.Locate<Real>(box);
  if (region.verdict != Verdict::kUsable) {
    if (writes_footprint) plan.footprints[box] = {};
    return;
  }
  const AlignGrid<Real> grid = geometry.MakeBox(region, regions.levels()[0], problem);
  const Rectangle pixels = grid.Pixels(problem.all_bins());
  if (writes_footprint) {
    const int step = static_cast<int>(problem.channels), row_step = problem.crop_width * step;
    const bool upwards = grid.y.is_mirrored(), leftwards = grid.x.is_mirrored();
    const int first =
        upwards * (problem.crop_height - 1) * row_step + leftwards * (row_step - step);
    plan.footprints[box] = Footprint{pixels, static_cast<int>(region.image), first,
                                     upwards ? -row_step : row_step, leftwards ? -step : step};
    BoxesOfImage& own = plan.of_images[region.image];
    atomicMax(&own.begin_from_last, static_cast<int>(problem.boxes.count) - box);
    atomicMax(&own.end, box + 1);
  }
  if (pixels.empty()) return;
  is_row ? plan.rows.Fill(box, grid.y, pixels.rows)
         : plan.columns.Fill(box, grid.x, pixels.columns);
}

// Adds what one box gives to a band of rows in one column. `crop` starts at the thread's channel.
template <typename T, typename Real>
TF_ROI_DEVICE void GatherBox(const PixelPlan<Real>& plan, int box, const T* crop, int band, int x,
                             Real (&sums)[kBandRows]) {
  const Footprint footprint = plan.footprints[box];
  if (!footprint.pixels.columns.Contains(x)) return;
  const auto rows = plan.rows.RanksAt(box, band);
  const auto columns = plan.columns.RanksAt(box, x);
  for (int first = columns.begin; first < columns.end; first += kLoadsInFlight) {
    Real weights[kLoadsInFlight];
    unsigned offsets[kLoadsInFlight];
    TF_ROI_UNROLL
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const int rank = Min(first + i, columns.end - 1);
      weights[i] = rank == first + i ? plan.columns.WeightsAt(box, x, rank).of[0] : 0;
      offsets[i] = footprint.first_value + rank * footprint.column_step;
    }
    TF_ROI_NO_UNROLL
    for (int rank = rows.begin; rank < rows.end; ++rank) {
      const auto of_rows = plan.rows.WeightsAt(box, band, rank);
      Real sum = 0;
      TF_ROI_UNROLL
      for (int i = 0; i < kLoadsInFlight; ++i) {
        // Zero times a NaN must not reach a pixel that the bin never read.
        const Real value = Widen(crop[offsets[i] + rank * footprint.row_step]);
        sum = weights[i] != 0 ? MultiplyAdd(weights[i], value, sum) : sum;
      }
      TF_ROI_UNROLL
      for (int y = 0; y < kBandRows; ++y) {
        sums[y] = of_rows.of[y] != 0 ? MultiplyAdd(of_rows.of[y], sum, sums[y]) : sums[y];
      }
    }
  }
}

// A warp takes 32 neighbouring values of each row of a band.
template <typename T, typename Real = RealFor<T>>
__global__ void __launch_bounds__(kStripValues, 1)
    PixelGradientKernel(const __grid_constant__ DeviceRegions regions, PixelPlan<Real> plan,
                        unsigned strips) {
  const Level& level = regions.inline_levels[0];
  const unsigned channels = static_cast<unsigned>(regions.problem.channels);
  const unsigned row_size = level.width * channels, bands = plan.rows.groups;
  const int image = blockIdx.x / strips / bands, band = blockIdx.x / strips % bands;
  const unsigned value = blockIdx.x % strips * blockDim.x + threadIdx.x, lane = value % kWarp;
  const auto column_of = [&](unsigned own) { return static_cast<int>(own / channels); };
  const Rectangle window{{band * kBandRows, (band + 1) * kBandRows},
                         {column_of(value - lane), column_of(value - lane + kWarp - 1) + 1}};
  const int x = column_of(value), crop_size = static_cast<int>(regions.problem.bins()) * channels;
  const T* crops = static_cast<const T*>(regions.problem.crops) + (value - x * channels);
  const BoxesOfImage own = plan.of_images[image];
  Real sums[kBandRows] = {};
  for (int first = static_cast<int>(regions.problem.boxes.count) - own.begin_from_last;
       first < own.end; first += kWarp) {
    const Footprint footprint = plan.footprints[Min<int>(first + lane, own.end - 1)];
    const bool is_hit = (static_cast<int>(first + lane) < own.end) & (footprint.image == image) &
                        footprint.pixels.Overlaps(window);
    for (unsigned hits = __ballot_sync(kWholeWarp, is_hit); hits;) {
      const int box = first + PopLowestBit(&hits);
      GatherBox(plan, box, crops + int64_t{box} * crop_size, band, x, sums);
    }
  }
  if (value >= row_size) return;
  T* to = static_cast<T*>(level.data) +
          (int64_t{image} * level.height + window.rows.begin) * row_size + value;
  TF_ROI_UNROLL
  for (int y = 0; y < kBandRows; ++y, to += row_size) {
    if (y < level.height - window.rows.begin) *to = Narrow<T>(sums[y]);
  }
}

// The tables take a row's and a column's worth of memory for each box, so they must be few beside
// the pixels. That also bounds the boxes that one thread may have to gather from.
inline bool SuitsPixelGradient(const RegionProblem& problem, const Level* levels) {
  constexpr int kMostSide = 1 << 16;  // Up to here, a float32 position is good to a hundredth.
  const Level& level = levels[0];
  const int64_t boxes = problem.boxes.count, sides = level.height + level.width;
  const int64_t bins = problem.crop_height + problem.crop_width;
  const bool is_plain = problem.num_levels == 1 &&
                        problem.boxes.format.kind == BoxFormat::kUpright &&
                        !problem.position_sensitive;
  return is_plain && problem.channels <= kMostPixelChannels &&
         Max(level.height, level.width) <= kMostSide &&
         boxes * sides <= problem.boxes.images * level.pixels() &&
         boxes * (sides + kRankSpacing * bins) <= INT32_MAX;
}

template <typename T, typename Real = RealFor<T>>
Status LaunchPixelGradient(const DeviceRegions& regions, const Level& level,
                           const AlignSettings& settings, const Context& context) {
  const RegionProblem& problem = regions.problem;
  const int64_t boxes = problem.boxes.count, images = problem.boxes.images;
  PixelPlan<Real> plan;
  TF_ROI_RETURN_IF_ERROR(Allocate(context, boxes, &plan.footprints));
  TF_ROI_RETURN_IF_ERROR(Allocate(context, images, &plan.of_images));
  TF_ROI_RETURN_IF_ERROR(plan.rows.Open(context, boxes, level.height, problem.crop_height));
  TF_ROI_RETURN_IF_ERROR(plan.columns.Open(context, boxes, level.width, problem.crop_width));
  TF_ROI_RETURN_IF_ERROR(Clear(context, plan.of_images, images * sizeof(*plan.of_images)));
  TF_ROI_RETURN_IF_ERROR(Launch(context, TurnTapsKernel<Real>, 2 * boxes, kItemThreads, regions,
                                AlignGeometry<Real>{settings}, plan));
  const unsigned strips = CeilDiv(level.width * static_cast<int>(problem.channels), kStripValues);
  return Launch(context, PixelGradientKernel<T>, images * plan.rows.groups * strips, kStripValues,
                regions, plan, strips);
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_PIXEL_GRADIENT_H_
