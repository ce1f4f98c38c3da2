// Loads and stores of several channels at once, and the conversions of the half types.
#ifndef TF_ROI_CC_CUDA_RUNTIME_PACKS_H_
#define TF_ROI_CC_CUDA_RUNTIME_PACKS_H_

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <string.h>

#include <type_traits>

#include "cc/core/dtype.h"
#include "cc/cuda/runtime/launch.h"

namespace tf_roi::cuda {

constexpr int kPackBytes = 16;

TF_ROI_DEVICE float Widen(Float16 value) { return __half2float(__ushort_as_half(value.bits)); }
TF_ROI_DEVICE float Widen(BFloat16 value) { return __uint_as_float(unsigned{value.bits} << 16); }
TF_ROI_DEVICE float Widen(uint8_t value) { return value; }
TF_ROI_DEVICE float Widen(float value) { return value; }
TF_ROI_DEVICE double Widen(double value) { return value; }

template <typename T>
TF_ROI_DEVICE T Narrow(RealFor<T> value) {
  if constexpr (std::is_same_v<T, Float16>) {
    return {__half_as_ushort(__float2half_rn(value))};
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return {__bfloat16_as_ushort(__float2bfloat16_rn(value))};
  } else {
    return value;
  }
}

// The kernels are compiled without contraction, for the geometry's sake, so sums ask for it.
TF_ROI_DEVICE float MultiplyAdd(float a, float b, float sum) { return fmaf(a, b, sum); }
TF_ROI_DEVICE double MultiplyAdd(double a, double b, double sum) { return fma(a, b, sum); }

// `kWidth` consecutive channels as they are in memory: one, or 16 bytes of them.
template <typename T, int kWidth>
class Pack {
 public:
  using Real = RealFor<T>;

  static TF_ROI_DEVICE Pack Load(const T* from) {
    Pack pack;
    if constexpr (kWidth == 1) {
      pack.bits_ = *from;
    } else {
      pack.bits_ = __ldg(reinterpret_cast<const uint4*>(from));
    }
    return pack;
  }

  static TF_ROI_DEVICE void Store(const Real (&values)[kWidth], T* to) {
    T narrow[kWidth];
    TF_ROI_UNROLL
    for (int i = 0; i < kWidth; ++i) narrow[i] = Narrow<T>(values[i]);
    if constexpr (kWidth == 1) {
      *to = narrow[0];
    } else {
      uint4 bits;
      memcpy(&bits, narrow, sizeof(bits));
      // Results are not read again here, and should not push the inputs out of the cache.
      __stcs(reinterpret_cast<uint4*>(to), bits);
    }
  }

  TF_ROI_DEVICE void Unpack(Real (&values)[kWidth]) const {
    T narrow[kWidth];
    memcpy(narrow, &bits_, sizeof(bits_));
    TF_ROI_UNROLL
    for (int i = 0; i < kWidth; ++i) values[i] = Widen(narrow[i]);
  }

  TF_ROI_DEVICE void AddTo(Real weight, Real (&sums)[kWidth]) const {
    Real values[kWidth];
    Unpack(values);
    TF_ROI_UNROLL
    for (int i = 0; i < kWidth; ++i) sums[i] = MultiplyAdd(weight, values[i], sums[i]);
  }

 private:
  std::conditional_t<kWidth == 1, T, uint4> bits_;
};

inline bool IsPackAligned(const void* data) {
  return reinterpret_cast<uintptr_t>(data) % kPackBytes == 0;
}

// Calls `function(T{}, width)`, where `width` is a constant: 16 bytes' worth if the channels and
// the pointers allow it, else 1.
template <typename Function>
Status DispatchPacks(Dtype dtype, int64_t channels, bool aligned, Function&& function) {
  return DispatchDtype(dtype, [&](auto value) {
    constexpr int kWidth = kPackBytes / sizeof(value);
    return aligned && channels % kWidth == 0
               ? function(value, std::integral_constant<int, kWidth>())
               : function(value, std::integral_constant<int, 1>());
  });
}

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_RUNTIME_PACKS_H_
