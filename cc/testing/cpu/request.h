// One call of an op, as tests/support/cpu_server.py writes it: the op's name, its attributes, the
// counts of inputs and outputs, and the tensors. Numbers are int64, and a text follows its length.
#ifndef TF_ROI_CC_TESTING_CPU_REQUEST_H_
#define TF_ROI_CC_TESTING_CPU_REQUEST_H_

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "cc/operator/attributes.h"

namespace tf_roi {

struct RequestTensor {
  std::vector<int64_t> dims;
  std::string type;      // NumPy's name. Empty for an input that holds a shape, and has no data.
  int64_t misalignment;  // In bytes past a cache line.
  std::string data;      // Empty for an output.

  int element_bytes() const {
    if (type == "bool" || type == "uint8") return 1;
    return type.empty() ? 0 : std::stoi(type.substr(type.size() - 2)) / 8;
  }
};

struct Request {
  std::string op;
  Attributes attributes;
  std::vector<RequestTensor> inputs;
  std::vector<RequestTensor> outputs;
};

class RequestReader {
 public:
  explicit RequestReader(std::FILE* file) : file_(file) {}

  // Nothing at the end of the file.
  std::optional<Request> Next() {
    if (std::ungetc(std::getc(file_), file_) == EOF) return std::nullopt;
    Request request{Text(), Attributes::FromText(Text()), {}, {}};
    request.inputs.resize(Number());
    request.outputs.resize(Number());
    for (RequestTensor& tensor : request.inputs) tensor = Tensor();
    for (RequestTensor& tensor : request.outputs) tensor = Tensor();
    return request;
  }

 private:
  void Read(void* data, size_t bytes) {
    if (std::fread(data, 1, bytes, file_) != bytes) std::abort();
  }

  int64_t Number() {
    int64_t number;
    Read(&number, sizeof(number));
    return number;
  }

  std::string Text() {
    std::string text(Number(), 0);
    Read(text.data(), text.size());
    return text;
  }

  RequestTensor Tensor() {
    std::vector<int64_t> dims(Number());
    for (int64_t& dim : dims) dim = Number();
    return {dims, Text(), Number(), Text()};
  }

  std::FILE* const file_;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_TESTING_CPU_REQUEST_H_
