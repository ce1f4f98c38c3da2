#include "cc/cpu/runtime/channel_slabs.h"

#include <algorithm>

#include "cc/cpu/runtime/memory.h"
#include "cc/cpu/runtime/transpose.h"

namespace tf_roi::cpu {
namespace {

// A sixteenth of the channels, in pairs of vectors; more if the copies stay small anyway.
int64_t SlabChannels(const std::vector<Operand>& operands, int64_t channels) {
  constexpr int64_t kLanes = 32, kSlabs = 16, kSmallBytes = 4 << 20;
  int64_t channel_bytes = 1;
  for (const Operand& operand : operands) channel_bytes += operand.bytes(1);
  const int64_t wanted = std::max(CeilDiv(channels, kSlabs), kSmallBytes / channel_bytes);
  return std::min(channels, CeilDiv(wanted, kLanes) * kLanes);
}

// Copies channels [first, first + count) between `tensor` and the operand's slab: out of the slab
// if the kernel writes the operand, else into it.
void CopySlab(const Operand& operand, char* tensor, int64_t channels, int64_t first, int64_t count,
              const ThreadPool& pool) {
  constexpr int64_t kTaskValues = 64 << 10, kPieceValues = 4 << 10;
  const int64_t pixels = operand.pixels, bytes = operand.element_bytes;
  if (pixels == 0) return;
  const int64_t piece_pixels = std::min(pixels, CeilDiv(kPieceValues / 16, count) * 16);
  const int64_t pieces_per_plane = CeilDiv(pixels, piece_pixels);
  const int64_t pieces = operand.batch * pieces_per_plane;
  const int64_t run = CeilDiv(kTaskValues, piece_pixels * count);
  const int workers = pool.WorkersFor(8.0 * operand.batch * pixels * count);
  struct Piece {
    char* planar;
    char* packed;
    int64_t length;
  };
  const auto locate = [&](int64_t piece) -> Piece {
    const int64_t item = piece / pieces_per_plane, pixel = piece % pieces_per_plane * piece_pixels;
    return {tensor + ((item * channels + first) * pixels + pixel) * bytes,
            static_cast<char*>(*operand.data) + (item * pixels + pixel) * count * bytes,
            std::min(piece_pixels, pixels - pixel)};
  };
  ParallelFor(pool, workers, CeilDiv(pieces, run), [&](int64_t task) {
    for (int64_t piece = task * run; piece < std::min(pieces, (task + 1) * run); ++piece) {
      // A piece has too many short rows for the processor's own prefetcher.
      const Piece next = locate(std::min(piece + 1, pieces - 1));
      for (int64_t channel = 0; channel < count; ++channel) {
        for (int64_t at = 0; at < next.length * bytes; at += kCacheLine) {
          Prefetch<2>(next.planar, channel * pixels * bytes + at);
        }
      }
      const auto [planar, packed, length] = locate(piece);
      if (operand.written) {
        Transpose(bytes, length, count, packed, count, planar, pixels);
      } else {
        Transpose(bytes, count, length, planar, pixels, packed, count);
      }
    }
  });
}

}  // namespace

void ForEachChannelSlab(const std::vector<Operand>& operands, int64_t channels,
                        const ThreadPool& pool, const std::function<void(int64_t)>& kernel) {
  const int64_t slab_channels = SlabChannels(operands, channels);
  std::vector<char*> tensors;
  std::vector<Scratch<char>> slabs;
  for (const Operand& operand : operands) {
    tensors.push_back(static_cast<char*>(*operand.data));
    if (operand.written) AdviseHugePages(tensors.back(), operand.bytes(channels));
    *operand.data = slabs.emplace_back(operand.bytes(slab_channels)).get();
  }
  for (int64_t first = 0; first < channels; first += slab_channels) {
    const int64_t count = std::min(slab_channels, channels - first);
    const auto copy_those = [&](bool written) {
      for (size_t i = 0; i < operands.size(); ++i) {
        if (operands[i].written != written) continue;
        CopySlab(operands[i], tensors[i], channels, first, count, pool);
      }
    };
    copy_those(/*written=*/false);
    kernel(count);
    copy_those(/*written=*/true);
  }
}

void RunChannelsLast(Pass pass, const RegionProblem& problem, const ThreadPool& pool,
                     const std::function<void(const RegionProblem&)>& kernel) {
  if (problem.channels == 0 || (problem.boxes.count == 0 && pass != Pass::kBackward)) return;
  if (!problem.NeedsTransposing()) return kernel(problem);
  RegionProblem slab = problem;
  std::vector<Level> levels;
  std::vector<Operand> operands = RegionOperands(pass, &slab, &levels);
  const auto new_crops = std::find_if(
      operands.begin(), operands.end(),
      [&](const Operand& operand) { return operand.data == &slab.crops && operand.written; });
  int64_t crop_channel_bytes = 0;
  if (new_crops != operands.end()) {
    AdviseHugePages(problem.crops, new_crops->bytes(problem.channels));
    crop_channel_bytes = new_crops->pixels * new_crops->element_bytes;
    operands.erase(new_crops);
  }
  ForEachChannelSlab(operands, problem.channels, pool, [&](int64_t channels) {
    slab.channels = channels;
    kernel(slab);
    slab.crops = static_cast<char*>(slab.crops) + channels * crop_channel_bytes;
  });
}

}  // namespace tf_roi::cpu
