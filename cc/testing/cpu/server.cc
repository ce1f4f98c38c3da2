// Runs ops on the CPU backend for tests/support/cpu_server.py, which writes requests to standard
// input. As a program of its own, it can be built with sanitizers or for another processor.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "cc/cpu/runtime/isa.h"
#include "cc/cpu/runtime/memory.h"
#include "cc/operator/operator.h"
#include "cc/testing/cpu/request.h"
#include "cc/testing/cpu/spawning_pool.h"

namespace tf_roi {
namespace {

void Write(const void* data, int64_t bytes) {
  std::fwrite(&bytes, sizeof(bytes), 1, stdout);
  std::fwrite(data, 1, bytes, stdout);
}

// Ends where its allocation ends, so that a sanitizer sees any access past it.
class Buffer {
 public:
  Buffer(int64_t offset, int64_t bytes) : memory_(offset + bytes), offset_(offset), bytes_(bytes) {
    std::memset(data(), 0xff, bytes);  // NaN, so that a value that was never written shows.
  }

  char* data() const { return memory_.get() + offset_; }
  int64_t bytes() const { return bytes_; }

 private:
  cpu::Scratch<char> memory_;
  int64_t offset_;
  int64_t bytes_;
};

// The answer is an error message, which is empty on success, and the outputs.
void Serve(const Request& request) {
  Call call;
  std::vector<Shape> output_shapes;
  std::vector<Buffer> inputs, outputs;
  for (const RequestTensor& tensor : request.inputs) {
    char* data = inputs.emplace_back(tensor.misalignment, tensor.data.size()).data();
    tensor.data.copy(data, tensor.data.size());
    call.shapes.emplace_back(tensor.dims);
    call.inputs.push_back(data);
  }
  for (const RequestTensor& tensor : request.outputs) {
    int64_t bytes = tensor.element_bytes();
    for (const int64_t dim : tensor.dims) bytes *= dim;
    output_shapes.emplace_back(tensor.dims);
    call.outputs.push_back(outputs.emplace_back(tensor.misalignment, bytes).data());
  }
  const SpawningPool pool(3);
  const Status status = RunByName(request.op, request.attributes, call, output_shapes, &pool);
  Write(status.message.data(), status.message.size());
  for (const Buffer& output : outputs) Write(output.data(), output.bytes());
}

}  // namespace
}  // namespace tf_roi

int main() {
  const char* isa = tf_roi::cpu::ActiveIsaName();
  if (!isa) return EXIT_FAILURE;
  tf_roi::Write(isa, std::strlen(isa));
  tf_roi::RequestReader reader(stdin);
  while (std::fflush(stdout) == 0) {
    const auto request = reader.Next();
    if (!request) break;
    tf_roi::Serve(*request);
  }
}
