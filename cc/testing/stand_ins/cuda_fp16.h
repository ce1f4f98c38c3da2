// float16 conversions for the emulator, in plain arithmetic.
#ifndef TF_ROI_CC_TESTING_STAND_INS_CUDA_FP16_H_
#define TF_ROI_CC_TESTING_STAND_INS_CUDA_FP16_H_

#include <math.h>

struct __half {
  unsigned short bits;
};

inline __half __ushort_as_half(unsigned short bits) { return {bits}; }
inline unsigned short __half_as_ushort(__half value) { return value.bits; }

inline float __half2float(__half value) {
  const int exponent = value.bits >> 10 & 31, fraction = value.bits & 1023;
  const float size = exponent == 31  ? (fraction ? NAN : INFINITY)
                     : exponent == 0 ? ldexpf(fraction, -24)
                                     : ldexpf(1024 + fraction, exponent - 25);
  return value.bits >> 15 ? -size : size;
}

inline __half __float2half_rn(float value) {
  const float size = fabsf(value);
  int bits = isnan(value) ? 0x7fff : 0x7c00;
  if (size < 65536) {
    // A fraction that rounds up to the next power of two carries into the exponent.
    const int exponent = size < 0x1p-14f ? -14 : ilogbf(size);
    bits = ((exponent + 14) << 10) + static_cast<int>(nearbyintf(ldexpf(size, 10 - exponent)));
  }
  return {static_cast<unsigned short>(bits | (signbit(value) ? 0x8000 : 0))};
}

#endif  // TF_ROI_CC_TESTING_STAND_INS_CUDA_FP16_H_
