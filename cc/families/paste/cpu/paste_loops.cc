#include "cc/families/paste/cpu/paste_loops.h"

#include "cc/cpu/simd/lanes.h"

namespace tf_roi::cpu {
namespace {

// The compiler vectorises these two.
template <typename Real>
void Blend(const PasteSettings& settings, Between<Real> at, const Real* first, const Real* second,
           int count, void* pixels) {
  if (settings.has_threshold) {
    const Real threshold = static_cast<Real>(settings.threshold);
    bool* __restrict to = static_cast<bool*>(pixels);
    for (int i = 0; i < count; ++i) to[i] = at.Blend(first[i], second[i]) >= threshold;
  } else {
    Real* __restrict to = static_cast<Real*>(pixels);
    for (int i = 0; i < count; ++i) to[i] = at.Blend(first[i], second[i]);
  }
}

template <typename Real>
void Spread(Between<Real> at, const Real* pixels, int count, Real* __restrict first,
            Real* __restrict second) {
  for (int i = 0; i < count; ++i) {
    first[i] += pixels[i] * (1 - at.fraction);
    second[i] += pixels[i] * at.fraction;
  }
}

void Clear(char* data, int64_t bytes, bool stream) {
  constexpr int kLine = 64;
  int64_t at = 0;
  if (stream && bytes >= 4 * kLine) {
    at = -reinterpret_cast<uintptr_t>(data) % kLine;
    __builtin_memset(data, 0, at);
    for (const int64_t end = bytes - (bytes - at) % kLine; at < end; at += kVectorBytes) {
      StoreBits(Full<float>{}, data + at, true);
    }
  }
  __builtin_memset(data + at, 0, bytes - at);
}

}  // namespace

template <typename Real>
template <Isa>
PasteLoops<Real> PasteLoops<Real>::For() {
  return {Blend<Real>, Spread<Real>, Clear};
}

TF_ROI_INSTANTIATE_REAL_LOOPS(PasteLoops);

}  // namespace tf_roi::cpu
