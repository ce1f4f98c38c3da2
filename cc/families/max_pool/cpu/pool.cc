#include <vector>

#include "cc/cpu/runtime/channel_slabs.h"
#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/windows/window_loops.h"
#include "cc/families/max_pool/geometry.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cpu {
namespace {

// For each line of the result, the lines of the source that it reads.
std::vector<Range> Tabulate(Pass pass, const PoolAxis& axis) {
  std::vector<Range> table(pass == Pass::kBackward ? axis.length : axis.windows);
  for (int line = 0; line < static_cast<int>(table.size()); ++line) {
    table[line] = pass == Pass::kBackward ? axis.Covering(line) : axis.Window(line);
  }
  return table;
}

// The values and indices from a row on, which counts through all images.
template <typename T>
Pooled<T> PooledFrom(const IndexedMaps& tensors, int64_t row) {
  const int64_t offset = row * tensors.pooled_width * tensors.channels;
  return {{static_cast<T*>(tensors.values) + offset, tensors.pooled_width, tensors.channels},
          tensors.indices.From(offset),
          tensors.width};
}

// Prepares the tensors that the pass writes, and says whether to write them past the cache.
bool PrepareResults(Pass pass, const IndexedMaps& tensors) {
  const int64_t bytes = DtypeBytes(tensors.dtype), pixel_bytes = tensors.channels * bytes;
  if (pass == Pass::kBackward) {
    AdviseHugePages(tensors.maps, tensors.map_count() * bytes);
    return ShouldStream(tensors.maps, pixel_bytes, tensors.map_count() * bytes);
  }
  const int64_t count = tensors.value_count(), index_bytes = tensors.indices.element_bytes();
  AdviseHugePages(tensors.values, count * bytes);
  if (pass == Pass::kWinners) AdviseHugePages(tensors.indices.data, count * index_bytes);
  const int64_t total = count * (bytes + index_bytes);
  return ShouldStream(tensors.values, pixel_bytes, total) &&
         ShouldStream(tensors.indices.data, tensors.channels * index_bytes, total);
}

template <typename T>
void PoolChannelsLast(Pass pass, const PoolProblem& problem, const ThreadPool& pool) {
  const IndexedMaps& tensors = problem.tensors;
  const auto loops = ActiveLoops<WindowLoops<T>>();
  const std::vector<Range> columns = Tabulate(pass, problem.x);
  const bool stream = PrepareResults(pass, tensors);
  const int64_t height = pass == Pass::kBackward ? tensors.rows : tensors.pooled_rows;
  const auto first_of = [&](int y) {
    return pass == Pass::kBackward ? problem.Covering(y, 0) : problem.WindowAt(y, 0);
  };
  const double cost = (static_cast<double>(first_of(0).slices.size()) * first_of(0).rows.size() *
                           columns[0].size() +
                       3) *
                      columns.size() * tensors.channels;
  ParallelRuns(pool, tensors.images * height, cost, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t image = row / height;
      const int y = static_cast<int>(row % height);
      const Window first = first_of(y);
      const Windows windows{&first.rows,  columns.data(),    1, static_cast<int>(columns.size()),
                            first.slices, first.slice_height};
      const auto map =
          Plane<T>{static_cast<T*>(tensors.maps), tensors.width, tensors.channels}.From(
              image * tensors.rows, 0);
      if (pass == Pass::kBackward) {
        loops.collect(PooledFrom<const T>(tensors, image * tensors.pooled_rows), windows,
                      y * tensors.width, map.From(y, 0), stream);
      } else {
        const auto reduce = pass == Pass::kWinners ? loops.maximum : loops.select;
        reduce(map.data, windows, PooledFrom<T>(tensors, row), stream);
      }
    }
    FinishStreaming();
  });
}

Status Run(Pass pass, const PoolProblem& problem, const ThreadPool& pool) {
  if (problem.tensors.map_count() == 0) return {};
  PoolProblem slab = problem;
  IndexedMaps& tensors = slab.tensors;
  const auto kernel = [&](int64_t channels) {
    tensors.channels = channels;
    DispatchDtype(tensors.dtype,
                  [&](auto value) { PoolChannelsLast<decltype(value)>(pass, slab, pool); });
  };
  if (tensors.channels_first && tensors.channels > 1) {
    const int bytes = DtypeBytes(tensors.dtype);
    const int64_t images = tensors.images, pooled = tensors.pooled_pixels();
    ForEachChannelSlab({{&tensors.maps, images, tensors.pixels(), bytes, pass == Pass::kBackward},
                        {&tensors.values, images, pooled, bytes, pass != Pass::kBackward},
                        {&tensors.indices.data, images, pooled, tensors.indices.element_bytes(),
                         pass == Pass::kWinners}},
                       tensors.channels, pool, kernel);
  } else {
    kernel(tensors.channels);
  }
  return {};
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
