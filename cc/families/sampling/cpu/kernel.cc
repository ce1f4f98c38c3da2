// A task is a part of one plane. To read, that is some of its queries. For the values' gradient it
// is a band of its pixels, whose one owner goes through all the queries in order. So no sum depends
// on the threads. Grids on images of a few channels list no taps, and go to the image loops.
#include "cc/operator/kernel.h"

#include <algorithm>

#include "cc/cpu/runtime/channel_slabs.h"
#include "cc/cpu/runtime/memory.h"
#include "cc/families/sampling/cpu/channel_loops.h"
#include "cc/families/sampling/cpu/image_loops.h"
#include "cc/families/sampling/cpu/plane_reader.h"
#include "cc/families/sampling/cpu/tap_lister.h"

namespace tf_roi::cpu {
namespace {

// In values read or written. A tap's geometry costs as much as some channels.
double WorkOf(const SampleProblem& problem) {
  const double rows = 1.0 * problem.taps_of_plane() + problem.queries;
  return rows * problem.planes() * (problem.channels + 16);
}

// Calls `visit(lister, taps, values, rows of the sums)` for runs of all the queries.
template <typename T, typename Visit>
void ReadPlanes(const SampleProblem& problem, const ThreadPool& pool, Visit&& visit) {
  const int workers = pool.WorkersFor(WorkOf(problem));
  const int64_t wanted_tasks = workers == 1 ? 1 : 4 * workers;
  const int64_t length = CeilDiv(problem.queries, CeilDiv(wanted_tasks, problem.planes()));
  const int64_t parts = CeilDiv(problem.queries, length);
  RunWorkers(pool, workers, problem.planes() * parts, [&](TaskQueue& queue) {
    TapLister<RealFor<T>> lister(problem);
    PlaneReader<T> reader(problem, Min<int64_t>(parts, workers));
    for (int64_t task; queue.Pop(&task);) {
      const int64_t plane = task / parts, begin = task % parts * length;
      const auto values = reader.Open(plane);
      lister.ForEachRun(plane, values.stand_in, begin, Min(begin + length, problem.queries),
                        [&](const TapLines<RealFor<T>>& taps, int64_t row) {
                          visit(lister, taps, values.pixels, problem.SumsOf<T>(row));
                        });
    }
    FinishStreaming();
  });
}

template <typename T>
void WriteSums(const SampleProblem& problem, const ThreadPool& pool) {
  const auto sum = ActiveLoops<ChannelLoops<T>>().sum;
  const int64_t bytes = problem.rows() * problem.channels * sizeof(T);
  const bool stream = ShouldStream(problem.sums, problem.channels * sizeof(T), bytes);
  AdviseHugePages(problem.sums, bytes);
  ReadPlanes<T>(problem, pool, [&](auto&, auto& taps, auto values, T* sums) {
    sum(taps, values, {sums, problem.stride(), problem.channels}, stream);
  });
}

template <typename T>
void WritePointGradients(const SampleProblem& problem, const ThreadPool& pool, bool adds) {
  const auto multiply = ActiveLoops<ChannelLoops<T>>().multiply;
  ReadPlanes<T>(problem, pool, [&](auto& lister, auto& taps, auto values, T* sums) {
    multiply(taps, values, {sums, problem.stride(), problem.channels});
    lister.WriteGradients(adds);
  });
}

// Cuts a plane into as few bands as keep the threads busy, since each goes through all the points.
int64_t BandLength(int64_t whole, const SampleProblem& problem, int workers) {
  return CeilDiv(whole, CeilDiv<int64_t>(workers, problem.planes()));
}

template <typename T, typename Real = RealFor<T>>
void WriteValueGradient(const SampleProblem& problem, const ThreadPool& pool) {
  const auto loops = ActiveLoops<ChannelLoops<T>>();
  const int64_t channels = problem.channels, values = problem.planes() * problem.pixels * channels;
  const bool stream = ShouldStream(problem.values, channels * sizeof(T), values * sizeof(T));
  AdviseHugePages(problem.values, values * sizeof(T));
  const int workers = pool.WorkersFor(WorkOf(problem) + values);
  const int64_t length = BandLength(problem.pixels, problem, workers);
  const int64_t bands = CeilDiv<int64_t>(problem.pixels, length);
  const bool adds_in_place = std::is_same_v<T, Real> && problem.heads == 1;
  RunWorkers(pool, workers, problem.planes() * bands, [&](TaskQueue& queue) {
    TapLister<Real> lister(problem);
    const Scratch<Real> scratch(adds_in_place ? 0 : length * channels);
    if (!adds_in_place) std::fill_n(scratch.get(), length * channels, 0);
    for (int64_t task; queue.Pop(&task);) {
      const int64_t plane = task / bands, begin = task % bands * length;
      const Range band{static_cast<int>(begin),
                       static_cast<int>(Min<int64_t>(begin + length, problem.pixels))};
      T* result = problem.ValuesOf<T>(plane) + begin * problem.stride();
      Real* totals = adds_in_place ? reinterpret_cast<Real*>(result) : scratch.get();
      // In place, a pixel is cleared only when the taps get that far, so it stays in the cache.
      int cleared = adds_in_place ? band.begin : band.end;
      const auto clear_until = [&](int end) {
        if (end <= cleared) return;
        std::fill_n(totals + (cleared - band.begin) * channels, (end - cleared) * channels, 0);
        cleared = end;
      };
      lister.ForEachRun(
          plane, /*stand_in=*/-1, 0, problem.queries, [&](const TapLines<Real>& taps, int64_t row) {
            clear_until(Min(taps.last_pixel + 1, band.end));
            loops.scatter(taps, {problem.SumsOf<T>(row), problem.stride(), channels}, band, totals);
          });
      clear_until(band.end);
      if (!adds_in_place) {
        loops.drain(totals, band.size(), {result, problem.stride(), channels}, stream);
      }
    }
    FinishStreaming();
  });
}

bool SuitsImageLoops(const SampleProblem& problem) {
  const bool is_grid = !problem.weights && problem.point_count == 1;
  return is_grid && problem.dtype == Dtype::kFloat32 && problem.rule.stencil.is_bilinear() &&
         problem.channels >= 1 && problem.channels <= ImageLoops::kMostChannels &&
         problem.pixels > 0 && problem.levels->map.width >= 2;
}

ImagePoints PointsOn(const SampleProblem& problem, int64_t image, int64_t row, int64_t count) {
  const Extent<int>& map = problem.levels->map;
  const int channels = static_cast<int>(problem.channels);
  const float* points = static_cast<const float*>(problem.points) + 2 * row;
  const float bytes = 1.0f * problem.pixels * channels * sizeof(float);
  return {problem.rule,
          map.width,
          map.height,
          channels,
          problem.ValuesOf<float>(image),
          points,
          count,
          bytes / Max<int64_t>(problem.queries, 1)};
}

// Writes the samples, or the gradient of the points.
void ReadImages(Pass pass, const SampleProblem& problem, const ThreadPool& pool) {
  const auto loops = ActiveLoops<ImageLoops>();
  const auto read_rows = [&](int64_t row, int64_t end) {
    while (row < end) {
      const int64_t image = row / problem.queries;
      const int64_t stop = Min(end, (image + 1) * problem.queries);
      const ImagePoints own = PointsOn(problem, image, row, stop - row);
      float* sums = problem.SumsOf<float>(row);
      if (pass == Pass::kForward) {
        loops.sample(own, sums);
      } else {
        loops.differentiate(own, sums, static_cast<float*>(problem.points_gradient) + 2 * row);
      }
      row = stop;
    }
  };
  if (pass == Pass::kForward) {
    AdviseHugePages(problem.sums, problem.rows() * problem.channels * sizeof(float));
  }
  ParallelRuns(pool, problem.rows(), WorkOf(problem) / problem.rows(), read_rows);
}

void WriteImageGradient(const SampleProblem& problem, const ThreadPool& pool) {
  const auto scatter = ActiveLoops<ImageLoops>().scatter;
  const Extent<int>& map = problem.levels->map;
  const int64_t values = problem.planes() * problem.pixels * problem.channels;
  AdviseHugePages(problem.values, values * sizeof(float));
  const int workers = pool.WorkersFor(WorkOf(problem) + values);
  const int64_t rows = BandLength(map.height, problem, workers),
                bands = CeilDiv<int64_t>(map.height, rows);
  ParallelFor(pool, workers, problem.planes() * bands, [&](int64_t task) {
    const int64_t image = task / bands, top = task % bands * rows, row = image * problem.queries;
    const Range band{static_cast<int>(top * map.width),
                     static_cast<int>(Min<int64_t>(top + rows, map.height) * map.width)};
    scatter(PointsOn(problem, image, row, problem.queries), problem.SumsOf<float>(row), band);
  });
}

Status Run(Pass pass, const SampleProblem& given, const ThreadPool& pool) {
  SampleProblem problem = given;
  int slabs = 0;
  const auto run_slab = [&](int64_t channels) {
    problem.channels = channels;
    const bool is_only_slab = channels == given.channels;
    if (is_only_slab && SuitsImageLoops(problem)) {
      return pass == Pass::kBackward ? WriteImageGradient(problem, pool)
                                     : ReadImages(pass, problem, pool);
    }
    DispatchDtype(problem.dtype, [&](auto value) {
      using T = decltype(value);
      if (pass == Pass::kForward) return WriteSums<T>(problem, pool);
      if (pass == Pass::kBackward) return WriteValueGradient<T>(problem, pool);
      WritePointGradients<T>(problem, pool, /*adds=*/slabs++ > 0);
    });
  };
  if (problem.NeedsTransposing()) {
    ForEachChannelSlab(problem.Operands(pass), given.channels, pool, run_slab);
  } else {
    run_slab(given.channels);
  }
  return {};
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
