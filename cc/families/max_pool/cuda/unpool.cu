// Of repeated indices the last must win, whatever order the threads run in.
//
// The map is cut into a cell for each value. After a pool whose windows do not overlap, every index
// lies in its own cell, so none can repeat, and one pass does all the work. If that pass meets a
// stray index, three more mend its result: the values bid for their pixels with an integer maximum,
// and then only the owner of each pixel moves. Otherwise those three end at once.
#include "cc/cuda/runtime/packs.h"
#include "cc/families/max_pool/cuda/place.h"
#include "cc/families/max_pool/geometry.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

// One thread walks a whole cell. No pool leaves cells this large, so bidding alone serves then.
constexpr int kMostCellPixels = 512;

struct CellAxis {
  int length;
  int cells;
  int stride;  // A guess at the pool's. The last cell takes what is left.

  CellAxis(int length, int cells)
      : length(length), cells(cells), stride(static_cast<int>(1.0 * length / cells + 0.5)) {
    if (int64_t{stride} * (cells - 1) > length) stride = length / cells;
  }

  TF_ROI_INLINE Range Cell(int index) const {
    return {index * stride, index + 1 < cells ? (index + 1) * stride : length};
  }
  int64_t largest() const { return Max(Cell(0).size(), Cell(cells - 1).size()); }
};

struct Cells {
  CellAxis z, y, x;

  // `tensors` has values and pixels.
  explicit Cells(const IndexedMaps& tensors)
      : z(tensors.depth, tensors.pooled_depth),
        y(tensors.rows / tensors.depth, tensors.pooled_rows / tensors.pooled_depth),
        x(tensors.width, tensors.pooled_width) {}

  bool AreSmall() const { return z.largest() * y.largest() * x.largest() <= kMostCellPixels; }

  TF_ROI_DEVICE Window At(int row, int column) const {
    return {{y.Cell(row % y.cells), x.Cell(column)}, z.Cell(row / y.cells), y.length};
  }
};

template <typename Bits, int kWidth>
struct alignas(sizeof(Bits) * kWidth) Channels {
  Bits of[kWidth];
};

// A thread for `kWidth` values. Forward, it writes every pixel of their cell.
template <typename Bits, int kWidth>
__global__ void __launch_bounds__(kItemThreads)
    CellKernel(IndexedMaps tensors, Cells cells, bool backward, int* has_strays) {
  using Wide = Channels<Bits, kWidth>;
  const int64_t offset = ItemIndex() * kWidth, channels = tensors.channels;
  if (offset >= tensors.value_count()) return;
  const Place at(offset, tensors.pooled_rows, tensors.pooled_width, channels);
  Bits* maps =
      static_cast<Bits*>(tensors.maps) + at.image * tensors.pixels() * channels + at.channel;
  Wide& values = *reinterpret_cast<Wide*>(static_cast<Bits*>(tensors.values) + offset);
  Wide own = backward ? Wide{} : values;
  int pixels[kWidth], strays = 0;
  TF_ROI_UNROLL
  for (int i = 0; i < kWidth; ++i) {
    pixels[i] = tensors.PixelOf(offset + i);
    strays += pixels[i] >= 0;
  }
  if (backward) {
    TF_ROI_UNROLL
    for (int i = 0; i < kWidth; ++i) own.of[i] = pixels[i] < 0 ? 0 : maps[pixels[i] * channels + i];
    values = own;
  }
  cells.At(at.y, at.x).ForEachPixel(tensors.width, [&](int pixel) {
    Wide written;
    TF_ROI_UNROLL
    for (int i = 0; i < kWidth; ++i) {
      strays -= pixels[i] == pixel;
      written.of[i] = pixels[i] == pixel ? own.of[i] : 0;
    }
    if (!backward) *reinterpret_cast<Wide*>(maps + pixel * channels) = written;
  });
  if (strays) atomicOr(has_strays, 1);
}

struct Bidding {
  IndexedMaps tensors;
  int* owners;            // For each value of the maps, the highest bid.
  const int* has_strays;  // Null if no pass has looked.

  template <typename Visit>
  TF_ROI_DEVICE void ForEachItem(int64_t count, Visit&& visit) const {
    if (has_strays && !*has_strays) return;
    for (int64_t item = ItemIndex(); item < count; item += int64_t{gridDim.x} * kItemThreads) {
      visit(item);
    }
  }
};

struct Bid {
  int rank;        // The value's place in its grid, from 1.
  int64_t target;  // Its offset in the maps. Negative for an index that is skipped.

  TF_ROI_DEVICE Bid(const IndexedMaps& tensors, int64_t offset) {
    const int64_t pooled = offset / tensors.channels, image = pooled / tensors.pooled_pixels();
    const int64_t pixel = tensors.PixelOf(offset), channel = offset - pooled * tensors.channels;
    rank = static_cast<int>(pooled - image * tensors.pooled_pixels()) + 1;
    target = pixel < 0 ? -1 : (image * tensors.pixels() + pixel) * tensors.channels + channel;
  }
};

__global__ void __launch_bounds__(kItemThreads) ClearOwnersKernel(Bidding bidding) {
  bidding.ForEachItem(bidding.tensors.map_count(), [&](int64_t at) { bidding.owners[at] = 0; });
}

__global__ void __launch_bounds__(kItemThreads) BidKernel(Bidding bidding) {
  bidding.ForEachItem(bidding.tensors.value_count(), [&](int64_t offset) {
    const Bid bid(bidding.tensors, offset);
    if (bid.target >= 0) atomicMax(bidding.owners + bid.target, bid.rank);
  });
}

template <typename Bits>
__global__ void __launch_bounds__(kItemThreads) MoveKernel(Bidding bidding, bool backward) {
  const IndexedMaps& tensors = bidding.tensors;
  bidding.ForEachItem(tensors.value_count(), [&](int64_t offset) {
    const Bid bid(tensors, offset);
    const bool owns = bid.target >= 0 && bidding.owners[bid.target] == bid.rank;
    Bits& value = static_cast<Bits*>(tensors.values)[offset];
    Bits* maps = static_cast<Bits*>(tensors.maps);
    if (backward) {
      value = owns ? maps[bid.target] : 0;
    } else if (owns) {
      maps[bid.target] = value;
    }
  });
}

template <typename Bits>
Status LaunchCells(bool backward, const IndexedMaps& tensors, const Context& context,
                   int** has_strays) {
  constexpr int kWidest = kPackBytes / sizeof(Bits);
  const bool is_wide = tensors.channels % kWidest == 0 && IsPackAligned(tensors.maps) &&
                       IsPackAligned(tensors.values);
  TF_ROI_RETURN_IF_ERROR(Allocate(context, 1, has_strays));
  TF_ROI_RETURN_IF_ERROR(Clear(context, *has_strays, sizeof(int)));
  return LaunchItems(context, is_wide ? CellKernel<Bits, kWidest> : CellKernel<Bits, 1>,
                     tensors.value_count() / (is_wide ? kWidest : 1), tensors, Cells(tensors),
                     backward, *has_strays);
}

template <typename Bits>
Status LaunchUnpool(bool backward, const IndexedMaps& tensors, const Context& context) {
  const int64_t maps = tensors.map_count(), values = tensors.value_count();
  int* has_strays = nullptr;
  if (maps > 0 && values > 0 && Cells(tensors).AreSmall()) {
    TF_ROI_RETURN_IF_ERROR(LaunchCells<Bits>(backward, tensors, context, &has_strays));
  } else if (!backward) {
    TF_ROI_RETURN_IF_ERROR(Clear(context, tensors.maps, maps * sizeof(Bits)));
  }
  if (values == 0) return {};
  Bidding bidding{tensors, nullptr, has_strays};
  TF_ROI_RETURN_IF_ERROR(Allocate(context, maps, &bidding.owners));
  int blocks;  // Few, so that they cost little if there is nothing to do.
  TF_ROI_RETURN_IF_ERROR(CountResidentBlocks(kItemThreads, &blocks));
  const int64_t threads = blocks * kItemThreads;
  TF_ROI_RETURN_IF_ERROR(LaunchItems(context, ClearOwnersKernel, Min(maps, threads), bidding));
  TF_ROI_RETURN_IF_ERROR(LaunchItems(context, BidKernel, Min(values, threads), bidding));
  return LaunchItems(context, MoveKernel<Bits>, Min(values, threads), bidding, backward);
}

Status Run(Pass pass, const UnpoolProblem& problem, const Context& context) {
  return DispatchBits(DtypeBytes(problem.tensors.dtype), [&](auto bits) {
    return LaunchUnpool<decltype(bits)>(pass == Pass::kBackward, problem.tensors.AsChannelsLast(),
                                        context);
  });
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
