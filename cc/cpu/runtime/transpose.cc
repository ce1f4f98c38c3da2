#include "cc/cpu/runtime/transpose.h"

#include "cc/core/dtype.h"
#include "cc/cpu/simd/transpose_loops.h"

namespace tf_roi::cpu {

void Transpose(int element_bytes, int64_t rows, int64_t columns, const void* from,
               int64_t from_stride, void* to, int64_t to_stride) {
  DispatchBits(element_bytes, [&](auto bits) {
    using Bits = decltype(bits);
    ActiveLoops<TransposeLoops<Bits>>().transpose(rows, columns, static_cast<const Bits*>(from),
                                                  from_stride, static_cast<Bits*>(to), to_stride);
  });
}

}  // namespace tf_roi::cpu
