// A libFuzzer target for every op on the CPU, without TensorFlow. It spoils the valid calls in the
// file that TF_ROI_FUZZ_SEEDS names. Besides what the sanitizers find, it fails if a result depends
// on the threads or on what its memory held before, or if a run never reached some op's kernel.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cc/operator/operator.h"
#include "cc/testing/cpu/spawning_pool.h"
#include "cc/testing/cpu/spoiler.h"

namespace tf_roi::fuzz {
namespace {

using Bytes = std::vector<char>;

// Valid calls with more values than this would only slow the search.
constexpr int64_t kMaxValues = 1 << 17;

// Nothing for a tensor that is too large, or that TensorFlow could not describe.
std::optional<int64_t> CountValues(const std::vector<int64_t>& dims) {
  int64_t values = 1;
  for (const int64_t dim : dims) {
    if (__builtin_mul_overflow(values, dim, &values)) return std::nullopt;
  }
  return values <= kMaxValues ? std::optional(values) : std::nullopt;
}

Bytes Fill(const RequestTensor& tensor, int64_t values) {
  const std::string& pattern = tensor.data;
  // Without spare capacity, which a sanitizer would let pass.
  Bytes all(values * tensor.element_bytes());
  for (size_t at = 0; at < all.size() && !pattern.empty(); at += pattern.size()) {
    pattern.copy(&all[at], all.size() - at);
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

enum Outcome { kSkipped, kRefused, kDataRefused, kEmpty, kComputed, kOutcomes };

Outcome Try(const Request& request) {
  std::unique_ptr<Operator> op;
  if (!MakeOperator(request.op, request.attributes, &op).ok()) return kRefused;
  Call call;
  std::vector<Shape> shapes;
  for (const RequestTensor& tensor : request.inputs) call.shapes.emplace_back(tensor.dims);
  std::vector<Bytes> inputs;
  for (const RequestTensor& tensor : request.inputs) {
    const auto values = tensor.type.empty() ? 0 : CountValues(tensor.dims);
    if (!values) return kSkipped;
    call.inputs.push_back(inputs.emplace_back(Fill(tensor, *values)).data());
  }
  if (!op->Infer(call.shapes, &shapes).ok()) return kRefused;

  std::vector<Bytes> results[2];
  int64_t written = 0;
  for (const int turn : {0, 1}) {
    call.outputs.clear();
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (!CheckAddressable(shapes[i]).ok()) return kRefused;
      const auto values = CountValues(shapes[i].dims());
      if (!values || IsTooSlow(request.attributes, call, *values)) return kSkipped;
      const int64_t bytes = *values * request.outputs.at(i).element_bytes();
      call.outputs.push_back(results[turn].emplace_back(bytes, 0x55 * turn).data());
      written += bytes;
    }
    const SpawningPool pool(1 + 2 * turn);
    const Status status = op->Run(call, &pool);
    if (!status.ok()) return status.code == Status::kBadData ? kDataRefused : kRefused;
  }
  if (results[0] == results[1]) return written > 0 ? kComputed : kEmpty;
  std::fprintf(stderr, "Two runs of %s differ: %s\n", request.op.c_str(),
               request.attributes.ToText().c_str());
  std::abort();
}

struct Target {
  std::vector<Request> seeds;
  long counts[kOutcomes] = {};
};

// By the op's name. Never destroyed, since the report reads it at exit.
auto& targets = *new std::map<std::string, Target>;

bool IsSmall(const RequestTensor& tensor) { return CountValues(tensor.dims).has_value(); }

void ReadSeeds() {
  const char* path = std::getenv("TF_ROI_FUZZ_SEEDS");
  std::FILE* file = path ? std::fopen(path, "rb") : nullptr;
  if (!file) {
    std::fprintf(stderr, "TF_ROI_FUZZ_SEEDS names no file. Use `make fuzz`.\n");
    std::exit(EXIT_FAILURE);
  }
  for (RequestReader reader(file); auto seed = reader.Next();) {
    if (std::all_of(seed->inputs.begin(), seed->inputs.end(), IsSmall) &&
        std::all_of(seed->outputs.begin(), seed->outputs.end(), IsSmall)) {
      targets[seed->op].seeds.push_back(*seed);
    }
  }
  std::fclose(file);
  for (const OperatorEntry* entry : AllOperators()) {
    if (targets.count(entry->name)) continue;
    std::fprintf(stderr, "No record makes a small call of %s.\n", entry->name);
    std::exit(EXIT_FAILURE);
  }
}

// Coverage draws the fuzzer to the ops with the most code, and would starve the others.
bool IsFarAhead(const Target& target) {
  long least = target.counts[kComputed];
  for (const auto& [name, other] : targets) least = std::min(least, other.counts[kComputed]);
  return target.counts[kComputed] > 1000 + least + least / 4;
}

void Report() {
  std::printf("%-24s %10s %10s %10s %10s %10s\n", "", "kernel ran", "was empty", "bad data",
              "bad call", "too large");
  bool reached_all = true;
  for (const auto& [name, target] : targets) {
    const long* counts = target.counts;
    std::printf("%-24s %10ld %10ld %10ld %10ld %10ld\n", name.c_str(), counts[kComputed],
                counts[kEmpty], counts[kDataRefused], counts[kRefused], counts[kSkipped]);
    reached_all = reached_all && counts[kComputed] > 0;
  }
  if (!reached_all) std::puts("Some op's kernel never ran, so this run shows nothing about it.");
  std::fflush(stdout);
  if (!reached_all) std::_Exit(EXIT_FAILURE);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  ReadSeeds();
  // Replaying a saved input reaches one op, and needs no report.
  const std::string last = (*arguments)[*count - 1];
  if (!std::filesystem::is_regular_file(last)) std::atexit(Report);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  FuzzedDataProvider data(bytes, size);
  const int chosen = data.ConsumeIntegralInRange<int>(0, AllOperators().size() - 1);
  Target& target = targets.at(AllOperators()[chosen]->name);
  if (IsFarAhead(target)) return -1;
  ++target.counts[Try(Spoiler(data, target.seeds).Spoil())];
  return 0;
}

}  // namespace tf_roi::fuzz
