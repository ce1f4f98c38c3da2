// Matrix transposition, for the channels-first layout.
#ifndef TF_ROI_CC_CPU_RUNTIME_TRANSPOSE_H_
#define TF_ROI_CC_CPU_RUNTIME_TRANSPOSE_H_

#include <cstdint>

namespace tf_roi::cpu {

// to[column][row] = from[row][column], for elements of 2, 4 or 8 bytes. Strides are in elements.
void Transpose(int element_bytes, int64_t rows, int64_t columns, const void* from,
               int64_t from_stride, void* to, int64_t to_stride);

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_RUNTIME_TRANSPOSE_H_
