// Converts between TensorFlow's tensors and what the backends take.
#ifndef TF_ROI_CC_TENSORFLOW_TENSORS_H_
#define TF_ROI_CC_TENSORFLOW_TENSORS_H_

#include <vector>

#include "tensorflow/core/framework/op_kernel.h"

#include "cc/operator/shape.h"
#include "cc/tensorflow/status.h"

namespace tf_roi {

using tensorflow::OpKernelConstruction;
using tensorflow::OpKernelContext;
using tensorflow::Tensor;

inline Shape ShapeOf(const Tensor& tensor) {
  const auto dims = tensor.shape().dim_sizes();
  return Shape({dims.begin(), dims.end()});
}

// `tensor` is int64, in host memory.
inline absl::Status ReadShape(const char* name, const Tensor& tensor, Shape* shape) {
  if (tensor.dims() != 1) {
    return ToTensorFlow(
        BadSignature(name, " has shape ", ShapeOf(tensor), ", but must be a vector"));
  }
  const auto* dims = static_cast<const int64_t*>(tensor.data());
  *shape = Shape({dims, dims + tensor.NumElements()});
  for (const int64_t dim : shape->dims()) {
    if (dim >= 0) continue;
    return ToTensorFlow(
        Error(Status::kBadData, name, " holds ", dim, ", but must not be negative"));
  }
  return absl::OkStatus();
}

// TensorFlow's allocators wait ten seconds for memory, even for more than they could ever give.
inline bool Exceeds(tensorflow::Allocator* allocator, int64_t bytes) {
  constexpr int64_t kWorthAsking = int64_t{1} << 30;
  if (bytes < kWorthAsking) return false;
  const auto stats = allocator->GetStats();
  return stats && stats->bytes_limit.value_or(0) > 0 && bytes > *stats->bytes_limit;
}

template <typename Device>
absl::Status AllocateOutput(OpKernelContext* context, int index, const Shape& shape, void** data) {
  // TensorShape ends the process if its size overflows.
  TF_RETURN_IF_ERROR(ToTensorFlow(CheckAddressable(shape)));
  const tensorflow::TensorShape dims(shape.dims());
  const tensorflow::DataType dtype = context->expected_output_dtype(index);
  const int64_t bytes = dims.num_elements() * tensorflow::DataTypeSize(dtype);
  tensorflow::Allocator* usual = context->get_allocator(context->output_alloc_attr(index));
  tensorflow::Allocator* own = Device::ResultAllocator(usual, bytes);
  if (Exceeds(usual, bytes)) return ToTensorFlow(TooLarge(shape));
  if (own != usual) {
    const Tensor tensor(own, dtype, dims);
    if (tensor.IsInitialized()) {
      context->set_output(index, tensor);
      *data = tensor.data();
      return absl::OkStatus();
    }
  }
  Tensor* tensor;
  TF_RETURN_IF_ERROR(context->allocate_output(index, dims, &tensor));
  *data = tensor->data();
  return absl::OkStatus();
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_TENSORFLOW_TENSORS_H_
