// bfloat16 conversions for the emulator.
#ifndef TF_ROI_CC_TESTING_STAND_INS_CUDA_BF16_H_
#define TF_ROI_CC_TESTING_STAND_INS_CUDA_BF16_H_

#include <math.h>
#include <string.h>

struct __nv_bfloat16 {
  unsigned short bits;
};

inline unsigned short __bfloat16_as_ushort(__nv_bfloat16 value) { return value.bits; }

inline __nv_bfloat16 __float2bfloat16_rn(float value) {
  if (isnan(value)) return {0x7fff};
  unsigned bits;
  memcpy(&bits, &value, sizeof(bits));
  const unsigned kept = bits >> 16, dropped = bits & 0xffff;
  return {
      static_cast<unsigned short>(kept + (dropped > 0x8000 || (dropped == 0x8000 && kept % 2)))};
}

#endif  // TF_ROI_CC_TESTING_STAND_INS_CUDA_BF16_H_
