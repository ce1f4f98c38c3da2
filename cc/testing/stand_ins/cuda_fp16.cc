#include "cc/testing/stand_ins/cuda_fp16.h"

#include <math.h>

float __half2float(__half value) {
  const int exponent = value.bits >> 10 & 31, fraction = value.bits & 1023;
  const float size = exponent == 31  ? (fraction ? NAN : INFINITY)
                     : exponent == 0 ? ldexpf(fraction, -24)
                                     : ldexpf(1024 + fraction, exponent - 25);
  return value.bits >> 15 ? -size : size;
}

__half __float2half_rn(float value) {
  const float size = fabsf(value);
  int bits = isnan(value) ? 0x7fff : 0x7c00;
  if (size < 65536) {
    // A fraction that rounds up to the next power of two carries into the exponent.
    const int exponent = size < 0x1p-14f ? -14 : ilogbf(size);
    bits = ((exponent + 14) << 10) + static_cast<int>(nearbyintf(ldexpf(size, 10 - exponent)));
  }
  return {static_cast<unsigned short>(bits | (signbit(value) ? 0x8000 : 0))};
}
