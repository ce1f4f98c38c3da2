#include "cc/cpu/runtime/isa.h"

#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <optional>

namespace tf_roi::cpu {
namespace {

constexpr const char* kNames[] = {"baseline", "avx2", "avx512"};

Isa BestIsa() {
#ifdef __x86_64__
  // Every processor with AVX2 and FMA also has F16C.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return avx512 ? Isa::kAvx512 : Isa::kAvx2;
  }
#endif
  return Isa::kBaseline;
}

std::optional<Isa> ChooseIsa() {
  const char* cap = std::getenv("TF_ROI_ISA");
  if (!cap || !*cap) return BestIsa();
  for (size_t i = 0; i < std::size(kNames); ++i) {
    if (strcasecmp(cap, kNames[i]) == 0) return std::min(BestIsa(), static_cast<Isa>(i));
  }
  return std::nullopt;
}

std::optional<Isa> ChosenIsa() {
  static const std::optional<Isa> chosen = ChooseIsa();
  return chosen;
}

}  // namespace

Isa ActiveIsa() { return ChosenIsa().value_or(Isa::kBaseline); }

const char* ActiveIsaName() {
  return ChosenIsa() ? kNames[static_cast<int>(ActiveIsa())] : nullptr;
}

}  // namespace tf_roi::cpu
