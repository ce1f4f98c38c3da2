// Indices may point anywhere, but those of a pool stay near their place. So the values are cut into
// chunks and the maps into bands, and a band's one owner visits the chunks that reach it, in order,
// while the band is in cache.
#include <algorithm>
#include <atomic>
#include <string>
#include <utility>
#include <vector>

#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/runtime/thread_pool.h"
#include "cc/families/max_pool/cpu/unpool_loops.h"
#include "cc/families/max_pool/geometry.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cpu {
namespace {

Status ExplainBadIndex(const IndexedMaps& tensors) {
  int64_t at = 0;
  while (tensors.indices[at] >= -1 && tensors.indices[at] < tensors.pixels()) ++at;
  std::vector<int64_t> dims{tensors.pooled_depth, tensors.pooled_rows / tensors.pooled_depth,
                            tensors.pooled_width};
  dims.erase(dims.begin(), dims.end() - tensors.axes);
  dims.insert(tensors.channels_first ? dims.begin() : dims.end(), tensors.channels);
  std::string subscript;
  int64_t rest = at;
  for (auto dim = dims.rbegin(); dim != dims.rend(); rest /= *dim++) {
    subscript.insert(0, ", " + std::to_string(rest % *dim));
  }
  return Error(Status::kBadData, "indices[", rest, subscript, "] is ", tensors.indices[at],
               ", but must be in [0, ", tensors.pixels(),
               "), the pixels of output_size, or -1 to be skipped");
}

template <typename Bits>
Bits* Choose(bool is_wanted, Bits* array, uint64_t index, Bits* spare) {
  const uintptr_t other = reinterpret_cast<uintptr_t>(spare);
  const uintptr_t wanted = reinterpret_cast<uintptr_t>(array) + index * sizeof(Bits);
  return reinterpret_cast<Bits*>(other ^ ((wanted ^ other) & -uintptr_t{is_wanted}));
}

// Values are only moved, so `Bits` is an integer of their size.
template <typename Bits, typename Index>
class UnpoolRun {
 public:
  UnpoolRun(Pass pass, const IndexedMaps& channels_last, const ThreadPool& pool)
      : backward_(pass == Pass::kBackward),
        tensors_(channels_last),
        pool_(pool),
        chunk_pixels_(CeilDiv(kChunkValues, tensors_.channels)),
        chunks_(CeilDiv<int64_t>(tensors_.pooled_pixels(), chunk_pixels_)) {}

  // False, with the result unfinished, if an index is out of range.
  bool Run() {
    AdviseHugePages(backward_ ? tensors_.values : tensors_.maps,
                    (backward_ ? tensors_.value_count() : tensors_.map_count()) * sizeof(Bits));
    if (!FindReaches()) return false;
    if (tensors_.pixels() == 0) return true;
    ListVisits();
    const double cost = static_cast<double>(band_pixels_) * tensors_.channels;
    ParallelRuns(pool_, tensors_.images * bands(), 2 * cost, [this](int64_t begin, int64_t end) {
      Scratch scratch{std::vector<uint64_t>(chunk_pixels_ * tensors_.channels), {}};
      for (int64_t band = begin; band < end; ++band) RunBand(band, scratch);
    });
    return true;
  }

 private:
  static constexpr int64_t kChunkValues = 4 << 10;
  static constexpr int64_t kBandBytes = 1 << 20;
  using Visit = std::pair<int64_t, int64_t>;  // A band and a chunk, counted through all images.

  struct Chunk {
    Bits* values;
    const Index* indices;
    int64_t size;
  };

  struct Scratch {
    std::vector<uint64_t> places;  // Where in the band each value of a chunk belongs.
    std::vector<uint8_t> taken;
  };

  Chunk ChunkAt(int64_t chunk) const {
    const int64_t first = chunk % chunks_ * chunk_pixels_;
    const int64_t offset = (chunk / chunks_ * tensors_.pooled_pixels() + first) * tensors_.channels;
    return {static_cast<Bits*>(tensors_.values) + offset,
            static_cast<const Index*>(tensors_.indices.data) + offset,
            Min(chunk_pixels_, tensors_.pooled_pixels() - first) * tensors_.channels};
  }

  int64_t bands() const { return CeilDiv<int64_t>(tensors_.pixels(), band_pixels_); }

  bool FindReaches() {
    reaches_.resize(tensors_.images * chunks_);
    std::atomic<bool> valid{true};
    ParallelRuns(pool_, reaches_.size(), 2 * kChunkValues, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        const Chunk chunk = ChunkAt(index);
        const auto [low, high] = reach_(chunk.indices, chunk.size, tensors_.pixels());
        if (high > tensors_.pixels()) valid = false;
        reaches_[index] = {static_cast<int>(low), static_cast<int>(high)};
        if (backward_) std::fill_n(chunk.values, chunk.size, 0);
      }
    });
    return valid;
  }

  Range BandsOf(Range reach) const {
    if (reach.empty()) return {0, 0};
    return {static_cast<int>(reach.begin / band_pixels_),
            static_cast<int>(CeilDiv<int64_t>(reach.end, band_pixels_))};
  }

  // Scattered indices get wider bands, so that the work stays linear.
  void ListVisits() {
    const auto too_many_visits = [this] {
      size_t visits = 0;
      for (const Range reach : reaches_) visits += BandsOf(reach).size();
      return visits > 2 * reaches_.size();
    };
    band_pixels_ = Min<int64_t>(CeilDiv<int64_t>(kBandBytes / sizeof(Bits), tensors_.channels),
                                tensors_.pixels());
    while (too_many_visits()) band_pixels_ *= 2;
    for (int64_t chunk = 0; chunk < static_cast<int64_t>(reaches_.size()); ++chunk) {
      const Range reached = BandsOf(reaches_[chunk]);
      for (int band = reached.begin; band < reached.end; ++band) {
        visits_.emplace_back(chunk / chunks_ * bands() + band, chunk);
      }
    }
    std::sort(visits_.begin(), visits_.end());
  }

  void RunBand(int64_t band, Scratch& scratch) const {
    const int64_t channels = tensors_.channels, first = band % bands() * band_pixels_;
    const uint64_t pixels = Min(band_pixels_, tensors_.pixels() - first);
    Bits* map =
        static_cast<Bits*>(tensors_.maps) + (band / bands() * tensors_.pixels() + first) * channels;
    const auto begin = std::lower_bound(visits_.begin(), visits_.end(), Visit{band, 0});
    const auto end = std::lower_bound(begin, visits_.end(), Visit{band + 1, 0});
    const uint64_t size = pixels * channels;
    // Places are found in a loop of their own. Where loads may not pass a store whose address is
    // unknown, as on many virtual machines, one loop for everything does one value at a time.
    uint64_t* const places = scratch.places.data();
    const auto find_places = [=](const Chunk& chunk) {
      for (int64_t at = 0; at < chunk.size; at += channels) {
        for (int64_t channel = 0; channel < channels; ++channel) {
          const uint64_t pixel = chunk.indices[at + channel] - first;
          places[at + channel] = Min(Min(pixel, pixels) * channels + channel, size);
        }
      }
    };
    // Near a band's edge, no predictor could learn whose an index is. So the others get a spare
    // place, and there is no branch.
    Bits spare;
    if (!backward_) {
      std::fill_n(map, size, 0);
      for (auto visit = begin; visit != end; ++visit) {
        const Chunk chunk = ChunkAt(visit->second);
        find_places(chunk);
        for (int64_t at = 0; at < chunk.size; ++at) {
          *Choose(places[at] < size, map, places[at], &spare) = chunk.values[at];
        }
      }
      return;
    }
    // From the back, since the last of repeated indices takes the gradient.
    scratch.taken.assign(size + 1, false);
    uint8_t* const is_taken = scratch.taken.data();
    for (auto visit = end; visit != begin;) {
      const Chunk chunk = ChunkAt((--visit)->second);
      find_places(chunk);
      for (int64_t at = chunk.size - 1; at >= 0; --at) {
        const uint64_t place = places[at];
        places[at] = place | -uint64_t{std::exchange(is_taken[place], 1)};
      }
      for (int64_t at = 0; at < chunk.size; ++at) {
        *Choose(places[at] < size, chunk.values, at, &spare) = map[Min(places[at], size - 1)];
      }
    }
  }

  const decltype(UnpoolLoops<Index>::reach) reach_ = ActiveLoops<UnpoolLoops<Index>>().reach;
  const bool backward_;
  const IndexedMaps tensors_;
  const ThreadPool& pool_;
  const int64_t chunk_pixels_;
  const int64_t chunks_;  // Of each image.
  int64_t band_pixels_ = 1;
  std::vector<Range> reaches_;  // The pixels that each chunk's indices lie among.
  std::vector<Visit> visits_;
};

Status Run(Pass pass, const UnpoolProblem& problem, const ThreadPool& pool) {
  const IndexedMaps& tensors = problem.tensors;
  if (tensors.map_count() == 0 && tensors.value_count() == 0) return {};
  const bool valid = DispatchBits(DtypeBytes(tensors.dtype), [&](auto bits) {
    using Bits = decltype(bits);
    const IndexedMaps last = tensors.AsChannelsLast();
    return tensors.indices.is_int64 ? UnpoolRun<Bits, int64_t>(pass, last, pool).Run()
                                    : UnpoolRun<Bits, int32_t>(pass, last, pool).Run();
  });
  return valid ? Status{} : ExplainBadIndex(tensors);
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cpu
