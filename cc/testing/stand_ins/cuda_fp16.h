// float16 conversions for the emulator, in plain arithmetic.
#ifndef TF_ROI_CC_TESTING_STAND_INS_CUDA_FP16_H_
#define TF_ROI_CC_TESTING_STAND_INS_CUDA_FP16_H_

struct __half {
  unsigned short bits;
};

inline __half __ushort_as_half(unsigned short bits) { return {bits}; }
inline unsigned short __half_as_ushort(__half value) { return value.bits; }

// Not inline, so that the meter counts no steps for what is one instruction on a GPU.
float __half2float(__half value);
__half __float2half_rn(float value);

#endif  // TF_ROI_CC_TESTING_STAND_INS_CUDA_FP16_H_
