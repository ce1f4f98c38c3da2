#include "cc/cuda/runtime/transpose.h"

#include "cc/cuda/runtime/launch.h"

namespace tf_roi::cuda {
namespace {

constexpr int kSide = 64;
constexpr int kThreads = 256;

// A block moves one square through shared memory, so that both its reads and writes are coalesced.
template <typename Bits>
__global__ void __launch_bounds__(kThreads)
    TransposeKernel(const Bits* from, Bits* to, int64_t rows, int64_t columns) {
  __shared__ Bits square[kSide][kSide + 1];  // The extra column avoids bank conflicts.
  const unsigned across = CeilDiv<int64_t>(columns, kSide), down = CeilDiv<int64_t>(rows, kSide);
  const int64_t left = int64_t{blockIdx.x % across} * kSide;
  const int64_t top = int64_t{blockIdx.x / across % down} * kSide;
  const int64_t matrix = blockIdx.x / across / down * rows * columns;
  const int lane = threadIdx.x % kSide;
  TF_ROI_UNROLL
  for (int step = 0; step < kSide; step += kThreads / kSide) {
    const int y = step + threadIdx.x / kSide;
    if (top + y < rows && left + lane < columns) {
      square[y][lane] = from[matrix + (top + y) * columns + left + lane];
    }
  }
  __syncthreads();
  TF_ROI_UNROLL
  for (int step = 0; step < kSide; step += kThreads / kSide) {
    const int x = step + threadIdx.x / kSide;
    if (left + x < columns && top + lane < rows) {
      to[matrix + (left + x) * rows + top + lane] = square[lane][x];
    }
  }
}

Status Transpose(const Operand& operand, int64_t rows, int64_t columns, const void* from, void* to,
                 const Context& context) {
  const auto launch = [&](auto bits) {
    using Bits = decltype(bits);
    const int64_t squares = CeilDiv<int64_t>(rows, kSide) * CeilDiv<int64_t>(columns, kSide);
    return Launch(context, TransposeKernel<Bits>, operand.batch * squares, kThreads,
                  static_cast<const Bits*>(from), static_cast<Bits*>(to), rows, columns);
  };
  return DispatchBits(operand.element_bytes, launch);
}

}  // namespace

Status WithChannelsLast(const std::vector<Operand>& operands, int64_t channels,
                        const Context& context, const std::function<Status()>& launch) {
  std::vector<void*> originals;
  for (const Operand& operand : operands) {
    char* copy;
    TF_ROI_RETURN_IF_ERROR(Allocate(context, operand.bytes(channels), &copy));
    if (!operand.written) {
      TF_ROI_RETURN_IF_ERROR(
          Transpose(operand, channels, operand.pixels, *operand.data, copy, context));
    }
    originals.push_back(*operand.data);
    *operand.data = copy;
  }
  TF_ROI_RETURN_IF_ERROR(launch());
  for (size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = operands[i];
    if (!operand.written) continue;
    TF_ROI_RETURN_IF_ERROR(
        Transpose(operand, operand.pixels, channels, *operand.data, originals[i], context));
  }
  return {};
}

}  // namespace tf_roi::cuda
