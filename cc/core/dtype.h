// The feature types. Half types are plain bits here; each backend converts them its own way.
#ifndef TF_ROI_CC_CORE_DTYPE_H_
#define TF_ROI_CC_CORE_DTYPE_H_

#include <type_traits>

#include "cc/core/base.h"

namespace tf_roi {

struct Float16 {
  uint16_t bits;
};

struct BFloat16 {
  uint16_t bits;
};

enum class Dtype { kFloat16, kBFloat16, kFloat32, kFloat64 };

// The type of coordinates and sums for features of type T.
template <typename T>
using RealFor = std::conditional_t<std::is_same_v<T, double>, double, float>;

// Calls `function` with a value of the type that `dtype` names.
template <typename Function>
auto DispatchDtype(Dtype dtype, Function&& function) {
  switch (dtype) {
    case Dtype::kFloat16:
      return function(Float16{});
    case Dtype::kBFloat16:
      return function(BFloat16{});
    case Dtype::kFloat32:
      return function(float{});
    default:
      return function(double{});
  }
}

// For code that only moves values: calls `function` with an unsigned integer of 2, 4 or 8 bytes.
template <typename Function>
auto DispatchBits(int bytes, Function&& function) {
  return bytes == 2   ? function(uint16_t{})
         : bytes == 4 ? function(uint32_t{})
                      : function(uint64_t{});
}

inline int DtypeBytes(Dtype dtype) {
  return DispatchDtype(dtype, [](auto value) { return static_cast<int>(sizeof(value)); });
}

// int32 or int64 values, so that neither needs a cast op before the kernel.
struct IndexArray {
  const void* data = nullptr;
  bool is_int64 = false;

  TF_ROI_INLINE int64_t operator[](int64_t i) const {
    return is_int64 ? static_cast<const int64_t*>(data)[i] : static_cast<const int32_t*>(data)[i];
  }
};

// Likewise, for indices that a kernel may write.
struct IndexBuffer {
  void* data = nullptr;
  bool is_int64 = false;

  TF_ROI_INLINE int element_bytes() const { return is_int64 ? 8 : 4; }
  TF_ROI_INLINE IndexBuffer From(int64_t first) const {
    return {static_cast<char*>(data) + first * element_bytes(), is_int64};
  }
  TF_ROI_INLINE int64_t operator[](int64_t i) const { return IndexArray{data, is_int64}[i]; }

  TF_ROI_INLINE void Set(int64_t i, int64_t value) const {
    if (is_int64) {
      static_cast<int64_t*>(data)[i] = value;
    } else {
      static_cast<int32_t*>(data)[i] = static_cast<int32_t>(value);
    }
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_DTYPE_H_
