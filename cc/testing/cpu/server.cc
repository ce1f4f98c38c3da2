// Runs ops on the CPU backend for tests/cpu_server.py, which writes requests to standard input.
// As a program of its own, it can be built with sanitizers or for another processor.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "cc/cpu/backend.h"
#include "cc/cpu/isa.h"
#include "cc/cpu/memory.h"
#include "cc/operators/all.h"
#include "cc/testing/cpu/spawning_pool.h"

namespace tf_roi {
namespace {

void Read(void* data, size_t bytes) {
  if (std::fread(data, 1, bytes, stdin) != bytes) std::abort();
}

int64_t ReadNumber() {
  int64_t number;
  Read(&number, sizeof(number));
  return number;
}

std::string ReadText() {
  std::string text(ReadNumber(), 0);
  Read(text.data(), text.size());
  return text;
}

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

// A request is the op's name, its attributes, the counts of inputs and outputs, and the tensors.
// The answer is an error message, which is empty on success, and the outputs.
void Serve() {
  const std::string name = ReadText(), attributes = ReadText();
  const int64_t inputs = ReadNumber(), outputs = ReadNumber();
  Call call;
  std::vector<Shape> output_shapes;
  std::vector<Buffer> buffers;
  for (int64_t i = 0; i < inputs + outputs; ++i) {
    std::vector<int64_t> dims(ReadNumber());
    for (int64_t& dim : dims) dim = ReadNumber();
    const int64_t offset = ReadNumber(), bytes = ReadNumber();
    char* data = buffers.emplace_back(offset, bytes).data();
    if (i < inputs) Read(data, bytes);
    (i < inputs ? call.shapes : output_shapes).emplace_back(dims);
    (i < inputs ? call.inputs : call.outputs).push_back(data);
  }
  const Status status =
      RunByName(name, Attributes::FromText(attributes), call, output_shapes, SpawningPool(3));
  Write(status.message.data(), status.message.size());
  for (int64_t i = inputs; i < inputs + outputs; ++i) Write(buffers[i].data(), buffers[i].bytes());
}

}  // namespace
}  // namespace tf_roi

int main() {
  const char* isa = tf_roi::cpu::ActiveIsaName();
  if (!isa) return EXIT_FAILURE;
  tf_roi::Write(isa, std::strlen(isa));
  while (std::fflush(stdout) == 0 && std::ungetc(std::getchar(), stdin) != EOF) tf_roi::Serve();
}
