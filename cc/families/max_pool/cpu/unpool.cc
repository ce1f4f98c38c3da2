// The last of repeated indices wins, so a pixel needs one owner. Indices may point anywhere, but
// those of a pool stay near their place. So an image is cut into parts whose values seem to name
// separate bands of pixels. If an index leaves its band, the images are done again, uncut.
#include <algorithm>
#include <atomic>
#include <string>
#include <utility>
#include <vector>

#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/runtime/thread_pool.h"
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

// Not a plain byte, since after a store of one the compiler must load everything again.
enum class Mark : uint8_t { kFree, kTaken };

struct Part {
  int64_t image;
  Range pooled;  // The pixels of its values.
  Range band;
};

// Values are only moved, so `Bits` is an integer of their size.
template <typename Bits, typename Index>
class UnpoolRun {
 public:
  UnpoolRun(Pass pass, const IndexedMaps& channels_last, const ThreadPool& pool)
      : backward_(pass == Pass::kBackward), tensors_(channels_last), pool_(pool) {}

  // False, with the result unfinished, if an index is out of range.
  bool Run() const {
    constexpr int kPartsOfWorker = 8;
    AdviseHugePages(backward_ ? tensors_.values : tensors_.maps,
                    (backward_ ? tensors_.value_count() : tensors_.map_count()) * sizeof(Bits));
    const int workers = pool_.WorkersFor(cost());
    const int64_t parts =
        workers == 1 ? 1 : CeilDiv<int64_t>(kPartsOfWorker * workers, tensors_.images);
    return RunParts(parts) || (parts > 1 && RunParts(1));
  }

 private:
  double cost() const { return 4.0 * tensors_.value_count() + tensors_.map_count(); }

  template <typename T>
  T* ValueAt(void* tensor, int64_t image, int pixel) const {
    return static_cast<T*>(tensor) + (image * tensors_.pooled_pixels() + pixel) * tensors_.channels;
  }

  // The pixels that some values name, as far as those exist.
  Range Reach(int64_t image, Range pooled) const {
    const uint64_t pixels = tensors_.pixels();
    uint64_t begin = pixels, end = 0;  // Unsigned, -1 changes neither.
    std::for_each(ValueAt<Index>(tensors_.indices.data, image, pooled.begin),
                  ValueAt<Index>(tensors_.indices.data, image, pooled.end),
                  [&](uint64_t index) { begin = Min(begin, index), end = Max(end, index + 1); });
    return {static_cast<int>(begin), static_cast<int>(Min(end, pixels))};
  }

  // A layer of values is a row of a map, or a slice of a volume.
  int layers() const {
    return tensors_.axes == 3   ? tensors_.pooled_depth
           : tensors_.axes == 2 ? tensors_.pooled_rows
                                : tensors_.pooled_width;
  }

  // Cuts between two layers, if their pixels lie apart.
  void Cut(int64_t image, int64_t wanted, std::vector<Part>* parts) const {
    const int layers = this->layers();
    parts->push_back({image, {0, tensors_.pooled_pixels()}, {0, tensors_.pixels()}});
    wanted = Min<int64_t>(wanted, layers / 2);
    for (int64_t cut = 1; cut < wanted; ++cut) {
      const int size = tensors_.pooled_pixels() / layers;
      const int at = static_cast<int>(cut * layers / wanted) * size;
      const Range before = Reach(image, {at - size, at}), after = Reach(image, {at, at + size});
      Part& last = parts->back();
      if (after.empty() || after.begin < Max(before.end, last.band.begin)) continue;
      const Part next{image, {at, last.pooled.end}, {after.begin, last.band.end}};
      last.pooled.end = at, last.band.end = after.begin;
      parts->push_back(next);
    }
  }

  bool RunParts(int64_t of_image) const {
    std::vector<Part> parts;
    for (int64_t image = 0; image < tensors_.images; ++image) Cut(image, of_image, &parts);
    std::atomic<bool> fits{true};
    ParallelRuns(pool_, parts.size(), cost() / parts.size(), [&](int64_t begin, int64_t end) {
      std::vector<Mark> marks;
      for (int64_t i = begin; i < end && fits; ++i) {
        if (!(backward_ ? Gather(parts[i], marks) : Scatter(parts[i]))) fits = false;
      }
    });
    return fits;
  }

  Bits* BandOf(const Part& part) const {
    return static_cast<Bits*>(tensors_.maps) +
           (part.image * tensors_.pixels() + part.band.begin) * tensors_.channels;
  }

  // Calls `visit(values, indices)` for each pixel of a part while it returns true, from the front
  // or the back. The processor's own prefetcher stays too little ahead of these streams. So they
  // are asked for at a steady pace, and the band a layer before a pool's indices would get there.
  template <int kDirection, typename Visit>
  bool ForEachPixel(const Part& part, Visit&& visit) const {
    constexpr int64_t kValuesAtOnce = 32, kValuesAhead = 512;
    const int64_t channels = tensors_.channels, count = part.pooled.size();
    if (count == 0) return true;
    const int start = kDirection > 0 ? part.pooled.begin : part.pooled.end - 1;
    Bits* values = ValueAt<Bits>(tensors_.values, part.image, start);
    const Index* indices = ValueAt<Index>(tensors_.indices.data, part.image, start);
    const int64_t group = CeilDiv(kValuesAtOnce, channels), pixel_bytes = channels * sizeof(Bits);
    const int64_t band_bytes = part.band.size() * pixel_bytes;
    const int64_t lead = tensors_.pixels() / layers() * pixel_bytes + kClearedAhead;
    Prefetcher<kDirection> of_values(values, kValuesAhead * sizeof(Bits), group * pixel_bytes);
    Prefetcher<kDirection> of_indices(indices, kValuesAhead * sizeof(Index),
                                      group * channels * sizeof(Index));
    Prefetcher<kDirection> of_band(BandOf(part) + (kDirection < 0) * part.band.size() * channels,
                                   lead, band_bytes / CeilDiv(count, group));
    for (int64_t done = 0; done < count;) {
      of_values.Advance(), of_indices.Advance(), of_band.Advance();
      for (const int64_t end = Min(done + group, count); done < end; ++done) {
        const int64_t offset = kDirection * done * channels;
        if (!visit(values + offset, indices + offset)) return false;
      }
    }
    return true;
  }

  // These two return whether every index is in the band, or -1. Inlined, they run out of registers.
  [[gnu::noinline]] bool Scatter(const Part& part) const {
    const int64_t channels = tensors_.channels;
    const uint64_t first = part.band.begin, pixels = part.band.size();
    Bits* const band = BandOf(part);
    uint64_t cleared = 0;
    const bool fits = ForEachPixel<1>(part, [&](const Bits* values, const Index* indices) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        const uint64_t pixel = indices[channel] - first;
        if (__builtin_expect(pixel >= cleared, false)) {
          if (indices[channel] == -1) continue;
          if (pixel >= pixels) return false;
          const uint64_t end = Min(pixel + 1 + kClearedAhead / sizeof(Bits) / channels, pixels);
          std::fill(band + cleared * channels, band + end * channels, 0);
          cleared = end;
        }
        band[pixel * channels + channel] = values[channel];
      }
      return true;
    });
    std::fill(band + cleared * channels, band + pixels * channels, 0);
    return fits;
  }

  // From the back, since the last of repeated indices takes the gradient.
  [[gnu::noinline]] bool Gather(const Part& part, std::vector<Mark>& scratch) const {
    const int64_t channels = tensors_.channels;
    const uint64_t first = part.band.begin, pixels = part.band.size();
    const Bits* const band = BandOf(part);
    scratch.assign(pixels * channels, Mark::kFree);
    Mark* const marks = scratch.data();
    return ForEachPixel<-1>(part, [=](Bits* values, const Index* indices) {
      for (int64_t channel = channels - 1; channel >= 0; --channel) {
        const uint64_t pixel = indices[channel] - first, place = pixel * channels + channel;
        if (__builtin_expect(pixel >= pixels, false)) {
          if (indices[channel] != -1) return false;
          values[channel] = 0;
          continue;
        }
        const bool is_free = std::exchange(marks[place], Mark::kTaken) == Mark::kFree;
        values[channel] = __builtin_expect(is_free, true) ? band[place] : 0;
      }
      return true;
    });
  }

  static constexpr int64_t kClearedAhead = 2 << 10;  // Bytes.

  const bool backward_;
  const IndexedMaps tensors_;
  const ThreadPool& pool_;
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
