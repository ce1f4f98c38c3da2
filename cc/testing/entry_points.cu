// C functions through which Python tests and times the CUDA backend, on a GPU or on the emulator,
// without TensorFlow. Each returns null, or a message that lasts until the next call.
#include <string>
#include <vector>

#include "cc/cuda/runtime/launch.h"
#include "cc/operator/operator.h"

namespace tf_roi {
namespace {

const char* Report(const Status& status) {
  static std::string message;
  message = status.message;
  return status.ok() ? nullptr : message.c_str();
}

const char* Report(cudaError_t error) { return Report(cuda::Check(error)); }

// The store never happens, but the compiler cannot know that, so it keeps the loads.
__global__ void ReadKernel(uint4* data, int64_t count) {
  unsigned bits = 0;
  for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    bits |= data[i].x ^ data[i].w;
  }
  if (bits == 1) data->y = 0;
}

}  // namespace

extern "C" {

struct TfRoiTensor {
  void* data;
  int64_t rank;
  const int64_t* dims;

  Shape shape() const { return Shape({dims, dims + rank}); }
};

// An input that holds a shape is given as a tensor of that shape, without data.
const char* TfRoiRun(const char* name, const char* attributes, const TfRoiTensor* tensors,
                     int num_inputs, int num_outputs, void* (*allocate)(int64_t)) {
  Call call;
  std::vector<Shape> output_shapes;
  for (int i = 0; i < num_inputs + num_outputs; ++i) {
    (i < num_inputs ? call.shapes : output_shapes).push_back(tensors[i].shape());
    (i < num_inputs ? call.inputs : call.outputs).push_back(tensors[i].data);
  }
  const cuda::Context context{nullptr, allocate};
  return Report(RunByName(name, Attributes::FromText(attributes), call, output_shapes, &context));
}

// Fills the memory with NaN, so that a value that was never written shows.
const char* TfRoiAllocate(void** data, int64_t bytes) {
  const cudaError_t error = cudaMalloc(data, bytes);
  return Report(error == cudaSuccess ? cudaMemset(*data, 0xff, bytes) : error);
}

const char* TfRoiFree(void* data) { return Report(cudaFree(data)); }

const char* TfRoiCopy(void* to, const void* from, int64_t bytes) {
  return Report(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}

// Empties the cache of everything else, and leaves nothing in it to write back.
const char* TfRoiRead(void* data, int64_t bytes) {
  constexpr int kThreads = 256, kLoads = 16;
  const int64_t count = bytes / sizeof(uint4);
  return Report(cuda::Launch({}, ReadKernel, CeilDiv<int64_t>(count, kThreads * kLoads), kThreads,
                             static_cast<uint4*>(data), count));
}

// The device's time for what `queue_work` puts on the default stream.
const char* TfRoiTime(void (*queue_work)(), float* milliseconds) {
  return Report([&]() -> Status {
    cudaEvent_t events[2];
    for (cudaEvent_t& event : events) TF_ROI_RETURN_IF_ERROR(cuda::Check(cudaEventCreate(&event)));
    TF_ROI_RETURN_IF_ERROR(cuda::Check(cudaEventRecord(events[0])));
    queue_work();
    TF_ROI_RETURN_IF_ERROR(cuda::Check(cudaEventRecord(events[1])));
    TF_ROI_RETURN_IF_ERROR(cuda::Check(cudaEventSynchronize(events[1])));
    TF_ROI_RETURN_IF_ERROR(cuda::Check(cudaEventElapsedTime(milliseconds, events[0], events[1])));
    for (cudaEvent_t event : events) TF_ROI_RETURN_IF_ERROR(cuda::Check(cudaEventDestroy(event)));
    return {};
  }());
}

}  // extern "C"
}  // namespace tf_roi
