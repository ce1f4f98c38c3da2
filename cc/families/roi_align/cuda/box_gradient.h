// RoIAlign's gradient in its boxes. A block takes a box, a warp a bin, and a lane some channels.
// The geometry is worked out a part at a time, and the lanes read it from shared memory.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_BOX_GRADIENT_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_BOX_GRADIENT_H_

#include "cc/cuda/regions/crop_blocks.h"
#include "cc/families/roi_align/box_slopes.h"
#include "cc/families/roi_align/cuda/sample_cursor.h"

namespace tf_roi::cuda {

constexpr int kBoxThreads = 256;
constexpr int kBoxWarps = kBoxThreads / kWarp;

template <typename T, typename Grid>
class BoxBlock {
 public:
  using Real = RealFor<T>;

  struct Shared {
    Grid grid;
    const T* image;
    Steps steps;
    int level;  // -1 for a box that is not usable.
    BoxSlopes<Real> of_warps[kBoxWarps];
  };

  TF_ROI_DEVICE BoxBlock(const DeviceRegions& regions, const AlignSettings& settings,
                         Shared& shared)
      : regions_(regions), problem_(regions.problem), settings_(settings), shared_(shared) {}

  TF_ROI_DEVICE void Run(const Patches& patches) {
    if (threadIdx.x == 0) Locate();
    __syncthreads();
    if (shared_.level >= 0) {
      if constexpr (std::is_same_v<Grid, RotatedGrid<Real>>) {
        AddSamples();
      } else {
        AddPatches(patches);
      }
    }
    const auto sum = [](BoxSlopes<Real> a, const BoxSlopes<Real>& b) { return a.Add(b), a; };
    slopes_ = OverLanes(slopes_, sum);
    if (lane() == 0) shared_.of_warps[warp()] = slopes_;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (int other = 1; other < kBoxWarps; ++other) slopes_.Add(shared_.of_warps[other]);
    slopes_.Write(problem_, blockIdx.x, regions_.levels()[Max(shared_.level, 0)]);
  }

 private:
  static TF_ROI_DEVICE int warp() { return threadIdx.x / kWarp; }
  static TF_ROI_DEVICE int lane() { return threadIdx.x % kWarp; }
  TF_ROI_DEVICE int channels() const { return static_cast<int>(problem_.channels); }
  TF_ROI_DEVICE bool has_channels() const { return lane() < channels(); }

  TF_ROI_DEVICE void Locate() {
    const Region<Real> region = regions_.Locate<Real>(blockIdx.x);
    shared_.level = region.verdict == Verdict::kUsable ? region.level : -1;
    if (shared_.level < 0) return;
    const Level& level = regions_.levels()[region.level];
    shared_.grid = Grid::Of(region, level, problem_, settings_);
    shared_.image = static_cast<const T*>(level.data) + region.image * level.steps.item;
    shared_.steps = level.steps;
  }

  // The function of a pixel that multiplies it by a bin's gradient, and sums that over the lane's
  // channels from `first` to `end`.
  TF_ROI_DEVICE auto ReaderOf(int row, int column, int first, int end) const {
    // The other kinds have no registers to spare.
    constexpr bool kMayBeSensitive = std::is_same_v<Grid, AlignGrid<Real>>;
    const int64_t map_step = kMayBeSensitive ? shared_.steps.channel : 1;
    const int64_t crop_step = kMayBeSensitive ? problem_.crop_steps.channel : 1;
    const int64_t plane = kMayBeSensitive ? shared_.steps.ToBin(row, column) : 0;
    return [=, bin = regions_.BinOffset(blockIdx.x, row, column)](int y, int x) {
      const T* pixel = shared_.image + plane + shared_.steps.To(y, x);
      const T* gradient = static_cast<const T*>(problem_.crops) + bin;
      Real sum = 0;
      for (int channel = first; channel < end; channel += kWarp) {
        sum += Widen(pixel[channel * map_step]) * Widen(gradient[channel * crop_step]);
      }
      return sum;
    };
  }

  TF_ROI_DEVICE auto ReaderOf(int row, int column) const {
    return ReaderOf(row, column, lane(), channels());
  }

  TF_ROI_DEVICE void AddWinners(const MovingBin<Real>& rows, const MovingBin<Real>& columns,
                                int row, int column) {
    const int64_t* winners =
        static_cast<const int64_t*>(problem_.winners) + regions_.BinOffset(blockIdx.x, row, column);
    for (int channel = lane(); channel < channels(); channel += kWarp) {
      slopes_.AddWinner(rows, columns, winners[channel], settings_.mode,
                        ReaderOf(row, column, channel, channel + 1));
    }
  }

  TF_ROI_DEVICE void AddPatches(const Patches& patches) {
    __shared__ decltype(MovingAlong(shared_.grid, problem_, true, 0)) planned[kWarp];
    for (int number = 0; number < patches.count; ++number) {
      const Rectangle patch = patches.Bins(problem_, number);
      const AxisLane own(patch);
      if (warp() == 0 && own.exists) {
        planned[lane()] = MovingAlong(shared_.grid, problem_, own.is_row, own.bin);
      }
      __syncthreads();
      const int width = patch.columns.size();
      for (int bin = warp(); bin < patch.rows.size() * width && has_channels(); bin += kBoxWarps) {
        const int row = patch.rows.begin + bin / width, column = patch.columns.begin + bin % width;
        const auto &rows = planned[bin / width], &columns = planned[kPatchSide + bin % width];
        if (!problem_.winners) {
          slopes_.AddBin(rows, columns, ReaderOf(row, column));
        } else if constexpr (std::is_same_v<Grid, AlignGrid<Real>>) {
          AddWinners(rows, columns, row, column);
        }
      }
      __syncthreads();
    }
  }

  struct PlannedSample {
    TurnedSample<Real> sample;
    int row, column;  // The row is -1 for a sample off the map.
  };

  // Empties the thread's slot, and returns what puts a sample of that bin there.
  TF_ROI_DEVICE auto PlannerOf(int row, int column, PlannedSample* planned) const {
    planned[threadIdx.x].row = -1;
    return [=](Point place, Point in_bins) {
      planned[threadIdx.x] = {TurnedSample<Real>::Of(shared_.grid, place, in_bins), row, column};
    };
  }

  TF_ROI_DEVICE void AddPlanned(const PlannedSample* planned) {
    for (int i = warp(); i < kBoxThreads && has_channels(); i += kBoxWarps) {
      const PlannedSample& own = planned[i];
      if (own.row >= 0)
        slopes_.AddSample(own.sample, shared_.grid.map(), ReaderOf(own.row, own.column));
    }
    __syncthreads();
  }

  TF_ROI_DEVICE void AddSamples() {
    __shared__ PlannedSample planned[kBoxThreads];
    const int of_bin = shared_.grid.few_samples(), width = problem_.crop_width;
    if (of_bin == 0) return WalkSamples(planned);
    for (int64_t first = 0, total = problem_.bins() * of_bin; first < total; first += kBoxThreads) {
      const int64_t item = first + threadIdx.x;
      const int bin = static_cast<int>(item / of_bin), row = bin / width, column = bin % width;
      const auto planner = PlannerOf(row, column, planned);
      if (item < total) shared_.grid.VisitSample(row, column, item % of_bin, planner);
      __syncthreads();
      AddPlanned(planned);
    }
  }

  // For many samples in a bin. Each warp plans those of one.
  TF_ROI_DEVICE void WalkSamples(PlannedSample* planned) {
    for (int64_t first = 0; first < problem_.bins(); first += kBoxWarps) {
      const int bin = static_cast<int>(first) + warp();
      const int row = bin / problem_.crop_width, column = bin % problem_.crop_width;
      SampleCursor<Real> cursor(shared_.grid, row, column, bin < problem_.bins(), lane(), kWarp);
      while (__syncthreads_or(cursor.Next(PlannerOf(row, column, planned)))) AddPlanned(planned);
    }
  }

  const DeviceRegions& regions_;
  const RegionProblem& problem_;
  const AlignSettings& settings_;
  Shared& shared_;
  BoxSlopes<Real> slopes_{};
};

template <typename T, typename Grid>
__global__ void __launch_bounds__(kBoxThreads, 1)
    BoxGradientKernel(const __grid_constant__ DeviceRegions regions, AlignSettings settings,
                      Patches patches) {
  __shared__ typename BoxBlock<T, Grid>::Shared shared;
  BoxBlock<T, Grid>(regions, settings, shared).Run(patches);
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_BOX_GRADIENT_H_
