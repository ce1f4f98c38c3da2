// RoIAlign's means on uint8 or bool features. They have few channels, so the separable loops
// serve, and with channels first each channel is a map of its own.
#include <algorithm>
#include <vector>

#include "cc/cpu/regions/region_plan.h"
#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/runtime/thread_pool.h"
#include "cc/families/roi_align/cpu/axis_tables.h"
#include "cc/families/roi_align/cpu/separable_loops.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cpu {
namespace {

void CropOneBox(const ByteAlignProblem& problem, const Region<float>& region, int64_t box,
                GridTables<float>& tables, std::vector<float>& scratch) {
  const Level& level = problem.levels[region.level];
  const AlignGrid<float> grid = AlignGrid<float>::Of(region, level, problem, problem.settings);
  const Rectangle bins = problem.all_bins();
  const int64_t planes = problem.channels_first ? problem.channels : 1;
  const int64_t channels = problem.channels / planes;
  const Range used = grid.x.Pixels(bins.columns);
  Resampling<uint8_t> resampling{
      {}, tables.y.PixelsOfBins(grid.y, bins.rows), tables.x.PixelsOfBins(grid.x, bins.columns)};
  scratch.resize(SeparableLoops<float>::ScratchSize(used.size(), problem.crop_width, channels));
  const auto store = ActiveLoops<ByteLoops>().store;
  for (int64_t plane = 0; plane < planes; ++plane) {
    resampling.source = {static_cast<const uint8_t*>(level.data) +
                             (region.image * planes + plane) * level.pixels() * channels,
                         level.width, channels};
    float* crop =
        static_cast<float*>(problem.crops) + (box * planes + plane) * problem.bins() * channels;
    store(resampling, used, {crop, problem.crop_width, channels}, scratch.data(), false);
  }
}

Status Run(Pass, const ByteAlignProblem& problem, const ThreadPool& pool) {
  std::vector<Region<float>> regions;
  TF_ROI_RETURN_IF_ERROR(LocateBoxes(problem, &regions));
  if (problem.channels == 0) return {};
  const std::vector<Footprint> footprints = FindFootprints(regions, [&](int64_t box) {
    return AlignGrid<float>::Of(regions[box], problem.levels[regions[box].level], problem,
                                problem.settings)
        .Pixels(problem.all_bins());
  });
  const int64_t size = problem.bins() * problem.channels;
  AdviseHugePages(problem.crops, problem.boxes.count * size * sizeof(float));
  const int workers = pool.WorkersFor(EstimateWork(problem, footprints) / 4);
  RunWorkers(pool, workers, problem.boxes.count, [&](TaskQueue& queue) {
    GridTables<float> tables;
    std::vector<float> scratch;
    for (int64_t box; queue.Pop(&box);) {
      if (footprints[box].pixels.empty()) {
        std::fill_n(static_cast<float*>(problem.crops) + box * size, size, 0);
      } else {
        CropOneBox(problem, regions[box], box, tables, scratch);
      }
    }
  });
  return {};
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
