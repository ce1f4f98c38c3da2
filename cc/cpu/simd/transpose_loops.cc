#include "cc/cpu/simd/transpose_loops.h"

#include "cc/cpu/simd/square.h"

namespace tf_roi::cpu {
namespace {

// The strips that the squares leave go to smaller squares.
template <int kSide, typename Bits>
void TransposeBy(int64_t rows, int64_t columns, const Bits* from, int64_t from_stride, Bits* to,
                 int64_t to_stride) {
  const int64_t height = rows / kSide * kSide, width = columns / kSide * kSide;
  for (int64_t row = 0; row < height; row += kSide) {
    for (int64_t column = 0; column < width; column += kSide) {
      Vector<Bits, kSide> square[kSide];
      TF_ROI_UNROLL
      for (int i = 0; i < kSide; ++i) {
        square[i] = LoadBits<Vector<Bits, kSide>>(from + (row + i) * from_stride + column);
      }
      TransposeSquare(square);
      TF_ROI_UNROLL
      for (int i = 0; i < kSide; ++i) StoreBits(square[i], to + (column + i) * to_stride + row);
    }
  }
  if constexpr (kSide > 1) {
    if (width < columns) {
      TransposeBy<kSide / 2>(height, columns - width, from + width, from_stride,
                             to + width * to_stride, to_stride);
    }
    if (height < rows) {
      TransposeBy<kSide / 2>(rows - height, columns, from + height * from_stride, from_stride,
                             to + height, to_stride);
    }
  }
}

}  // namespace

template <typename Bits>
template <Isa>
TransposeLoops<Bits> TransposeLoops<Bits>::For() {
  constexpr int kMostRows = 16;  // More do not fit the registers.
  return {TransposeBy<Min<int>(kVectorBytes / sizeof(Bits), kMostRows), Bits>};
}

template TransposeLoops<uint16_t> TransposeLoops<uint16_t>::For<kThisIsa>();
template TransposeLoops<uint32_t> TransposeLoops<uint32_t>::For<kThisIsa>();
template TransposeLoops<uint64_t> TransposeLoops<uint64_t>::For<kThisIsa>();

}  // namespace tf_roi::cpu
