// A libFuzzer target for every op on the CPU, without TensorFlow. Besides what the sanitizers
// find, it fails if a result depends on the threads or on what its memory held before.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "cc/cpu/backend.h"
#include "cc/operators/all.h"
#include "cc/testing/cpu/fuzz_calls.h"
#include "cc/testing/cpu/spawning_pool.h"

namespace tf_roi::fuzz {
namespace {

using Bytes = std::vector<char>;

// Valid calls with more values than this would only slow the search.
constexpr int64_t kMaxValues = 1 << 17;

// Nothing for a tensor that is too large, or that TensorFlow could not describe.
std::optional<int64_t> CountValues(const Dims& dims) {
  int64_t values = 1;
  for (const int64_t dim : dims) {
    if (__builtin_mul_overflow(values, dim, &values)) return std::nullopt;
  }
  return values <= kMaxValues ? std::optional(values) : std::nullopt;
}

int TypeBytes(const std::string& type) {
  return type == "double" || type == "int64" ? 8 : type == "float" || type == "int32" ? 4 : 2;
}

uint64_t MakeBits(FuzzedDataProvider& data, const Tensor& tensor) {
  const uint8_t kind = data.ConsumeIntegral<uint8_t>();
  if (kind > 240 || TypeBytes(tensor.type) == 2) return data.ConsumeIntegral<uint64_t>();
  if (tensor.kind == Tensor::kIndex) {
    return kind > 220 ? -1
                      : data.ConsumeIntegralInRange<int64_t>(0, Max<int64_t>(tensor.typical, 0));
  }
  const double value =
      kind > 200 ? data.PickValueInArray<double>({NAN, INFINITY, -INFINITY, 3e38, -3e38, 1e9, -1e9,
                                                  16384, -16385, 1e-40, -1, 1e18, -1e25})
                 : data.ConsumeIntegralInRange<int>(0, tensor.typical) - kind % 8 / 4.0;
  const float narrow = static_cast<float>(value);
  uint64_t bits = 0;
  tensor.type == "double" ? std::memcpy(&bits, &value, 8) : std::memcpy(&bits, &narrow, 4);
  return bits;
}

// A few values, repeated, so that the large tensors leave bytes for the others.
Bytes Fill(FuzzedDataProvider& data, const Tensor& tensor, int64_t values) {
  const int size = TypeBytes(tensor.type);
  Bytes pattern;
  for (int count = data.ConsumeIntegralInRange(1, 31); count > 0; --count) {
    const uint64_t bits = MakeBits(data, tensor);
    pattern.resize(pattern.size() + size);
    std::memcpy(&pattern[pattern.size() - size], &bits, size);
  }
  Bytes all(values * size);  // Without spare capacity, which a sanitizer would let pass.
  for (size_t at = 0; at < all.size(); at += pattern.size()) {
    std::memcpy(&all[at], pattern.data(), Min(pattern.size(), all.size() - at));
  }
  return all;
}

// The work of a maximum rightly grows with the square of the ratio.
bool IsTooSlow(const Attributes& attributes, const Call& call, int64_t output_values) {
  int64_t ratio, values = output_values;
  if (!attributes.Get("sampling_ratio", &ratio).ok() || ratio < 6) return false;
  values += CountValues(call.shapes.back().dims()).value_or(0);
  return ratio > 20 * kMaxValues / ratio / Max<int64_t>(values, 1);
}

template <typename Operator>
void Fuzz(FuzzedDataProvider& data, const char* name, Operator op) {
  const CallMaker maker(data, name);
  if (!op.Configure(maker.attributes).ok()) return;
  Call call;
  std::vector<Bytes> inputs;
  for (const Tensor& tensor : maker.inputs) {
    const auto values = tensor.kind == Tensor::kShape ? 0 : CountValues(tensor.dims);
    if (!values) return;
    call.shapes.emplace_back(tensor.dims);
    call.inputs.push_back(inputs.emplace_back(Fill(data, tensor, *values)).data());
  }
  std::vector<Shape> shapes;
  if (!op.Infer(call.shapes, &shapes).ok()) return;

  std::vector<Bytes> results[2];
  for (const int turn : {0, 1}) {
    call.outputs.clear();
    for (size_t i = 0; i < shapes.size(); ++i) {
      const auto values = CountValues(shapes[i].dims());
      if (!CheckAddressable(shapes[i]).ok() || !values) return;
      if (IsTooSlow(maker.attributes, call, *values)) return;
      const int size = TypeBytes(maker.output_types[Min(i, maker.output_types.size() - 1)]);
      call.outputs.push_back(results[turn].emplace_back(*values * size, 0x55 * turn).data());
    }
    if (!op.Run(call, SpawningPool(1 + 2 * turn)).ok()) return;
  }
  if (results[0] == results[1]) return;
  std::fprintf(stderr, "Two runs of %s differ: %s\n", name, maker.attributes.ToText().c_str());
  std::abort();
}

}  // namespace
}  // namespace tf_roi::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  FuzzedDataProvider data(bytes, size);
  int count = 0;
  tf_roi::ForEachOperator([&](const char*, auto) { ++count; });
  int chosen = data.ConsumeIntegralInRange(0, count - 1);
  tf_roi::ForEachOperator([&](const char* name, auto op) {
    if (chosen-- == 0) tf_roi::fuzz::Fuzz(data, name, op);
  });
  return 0;
}
