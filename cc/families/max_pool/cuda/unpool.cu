// Of repeated indices the last must win, whatever order the threads run in. So the values first bid
// for their pixels with an integer maximum, and then only the owner of each pixel moves.
#include "cc/cuda/runtime/launch.h"
#include "cc/families/max_pool/geometry.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

struct Bid {
  int rank;        // The value's place in its grid, from 1.
  int64_t target;  // Its offset in the maps. Negative for an index that is skipped.

  TF_ROI_DEVICE Bid(const IndexedMaps& tensors, int64_t offset) {
    const int64_t pooled = offset / tensors.channels, image = pooled / tensors.pooled_pixels();
    const int64_t index = tensors.indices[offset], channel = offset - pooled * tensors.channels;
    rank = static_cast<int>(pooled - image * tensors.pooled_pixels()) + 1;
    const bool valid = index >= 0 && index < tensors.pixels();
    target = valid ? (image * tensors.pixels() + index) * tensors.channels + channel : -1;
  }
};

__global__ void __launch_bounds__(kItemThreads) BidKernel(IndexedMaps tensors, int* owners) {
  if (ItemIndex() >= tensors.value_count()) return;
  const Bid bid(tensors, ItemIndex());
  if (bid.target >= 0) atomicMax(owners + bid.target, bid.rank);
}

template <typename Bits>
__global__ void __launch_bounds__(kItemThreads)
    MoveKernel(IndexedMaps tensors, const int* owners, bool backward) {
  if (ItemIndex() >= tensors.value_count()) return;
  const Bid bid(tensors, ItemIndex());
  const bool owns = bid.target >= 0 && owners[bid.target] == bid.rank;
  Bits& value = static_cast<Bits*>(tensors.values)[ItemIndex()];
  Bits* maps = static_cast<Bits*>(tensors.maps);
  if (backward) {
    value = owns ? maps[bid.target] : 0;
  } else if (owns) {
    maps[bid.target] = value;
  }
}

Status LaunchUnpool(bool backward, const IndexedMaps& tensors, const Context& context) {
  const int bytes = DtypeBytes(tensors.dtype);
  if (!backward) TF_ROI_RETURN_IF_ERROR(Clear(context, tensors.maps, tensors.map_count() * bytes));
  if (tensors.value_count() == 0) return {};
  int* owners;
  TF_ROI_RETURN_IF_ERROR(Allocate(context, tensors.map_count(), &owners));
  TF_ROI_RETURN_IF_ERROR(Clear(context, owners, tensors.map_count() * sizeof(int)));
  TF_ROI_RETURN_IF_ERROR(LaunchItems(context, BidKernel, tensors.value_count(), tensors, owners));
  return DispatchBits(bytes, [&](auto bits) {
    return LaunchItems(context, MoveKernel<decltype(bits)>, tensors.value_count(), tensors, owners,
                       backward);
  });
}

Status Run(Pass pass, const UnpoolProblem& problem, const Context& context) {
  return LaunchUnpool(pass == Pass::kBackward, problem.tensors.AsChannelsLast(), context);
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
