#include "cc/cpu/runtime/transpose.h"

#include <cstring>
#include <utility>

#include "cc/core/dtype.h"

namespace tf_roi::cpu {
namespace {

// Baseline vectors are enough here, since memory sets the pace.
template <typename Bits>
struct Square {
  static constexpr int kSide = 16 / sizeof(Bits);
  typedef Bits Row __attribute__((vector_size(16)));

  template <size_t kFirst, size_t... kLane>
  static Row Interleave(Row a, Row b, std::index_sequence<kLane...>) {
    return Row{(kLane % 2 ? b : a)[kFirst + kLane / 2]...};
  }

  // Interleaving the upper half of the rows with the lower, log2(side) times, transposes them.
  static void Transpose(const Bits* from, int64_t from_stride, Bits* to, int64_t to_stride) {
    constexpr auto kLanes = std::make_index_sequence<kSide>();
    Row rows[kSide], next[kSide];
    TF_ROI_UNROLL
    for (int i = 0; i < kSide; ++i) std::memcpy(&rows[i], from + i * from_stride, sizeof(Row));
    TF_ROI_UNROLL
    for (int round = 1; round < kSide; round *= 2) {
      TF_ROI_UNROLL
      for (int i = 0; i < kSide / 2; ++i) {
        next[2 * i] = Interleave<0>(rows[i], rows[i + kSide / 2], kLanes);
        next[2 * i + 1] = Interleave<kSide / 2>(rows[i], rows[i + kSide / 2], kLanes);
      }
      TF_ROI_UNROLL
      for (int i = 0; i < kSide; ++i) rows[i] = next[i];
    }
    TF_ROI_UNROLL
    for (int i = 0; i < kSide; ++i) std::memcpy(to + i * to_stride, &rows[i], sizeof(Row));
  }
};

template <typename Bits>
void TransposeAs(int64_t rows, int64_t columns, const void* source, int64_t from_stride,
                 void* target, int64_t to_stride) {
  constexpr int kSide = Square<Bits>::kSide;
  const auto* from = static_cast<const Bits*>(source);
  auto* to = static_cast<Bits*>(target);
  const int64_t whole_rows = rows / kSide * kSide, whole_columns = columns / kSide * kSide;
  for (int64_t row = 0; row < whole_rows; row += kSide) {
    for (int64_t column = 0; column < whole_columns; column += kSide) {
      Square<Bits>::Transpose(from + row * from_stride + column, from_stride,
                              to + column * to_stride + row, to_stride);
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = row < whole_rows ? whole_columns : 0; column < columns; ++column) {
      std::memcpy(to + column * to_stride + row, from + row * from_stride + column, sizeof(Bits));
    }
  }
}

}  // namespace

void Transpose(int element_bytes, int64_t rows, int64_t columns, const void* from,
               int64_t from_stride, void* to, int64_t to_stride) {
  DispatchBits(element_bytes, [&](auto bits) {
    TransposeAs<decltype(bits)>(rows, columns, from, from_stride, to, to_stride);
  });
}

}  // namespace tf_roi::cpu
