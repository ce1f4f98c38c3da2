// Computes once for each box what would be too slow for each pair of boxes.
#ifndef TF_ROI_CC_CUDA_RUNTIME_TABLE_H_
#define TF_ROI_CC_CUDA_RUNTIME_TABLE_H_

#include "cc/core/figures.h"
#include "cc/cuda/runtime/launch.h"

namespace tf_roi::cuda {

template <typename Entry, typename Function>
__global__ void __launch_bounds__(kItemThreads)
    TableKernel(Function function, int64_t count, Entry* table) {
  if (ItemIndex() < count) table[ItemIndex()] = function(ItemIndex());
}

// Puts `function(i)` into the workspace, for each i below `count`.
template <typename Entry, typename Function>
Status MakeTable(const Context& context, int64_t count, Function function, const Entry** table) {
  Entry* entries;
  TF_ROI_RETURN_IF_ERROR(Allocate(context, count, &entries));
  *table = entries;
  return LaunchItems(context, TableKernel<Entry, Function>, count, function, count, entries);
}

// The figures of a tensor of boxes. Rotated ones come from a table, since they take a sine and a
// cosine in float64, which most GPUs compute 32 to 64 times slower than float32.
template <typename Figure>
class Figures {
 public:
  using Real = RealOf<Figure>;

  Status Open(const Context& context, BoxFormat format, const void* numbers, int64_t count) {
    decode_ = {format, static_cast<const Real*>(numbers)};
    if constexpr (kIsRotated<Figure>) return MakeTable(context, count, decode_, &table_);
    return {};
  }

  // `box` points into the tensor.
  TF_ROI_DEVICE Figure At(const Real* box) const {
    if constexpr (kIsRotated<Figure>) {
      return table_[(box - decode_.numbers) / kColumnsOf<Figure>];
    } else {
      return ReadFigure<Figure>(decode_.format, box);
    }
  }

  struct Decode {
    BoxFormat format;
    const Real* numbers;

    TF_ROI_DEVICE Figure operator()(int64_t box) const {
      return ReadFigure<Figure>(format, numbers + box * kColumnsOf<Figure>);
    }
  };

 private:
  Decode decode_{};
  const Figure* table_ = nullptr;
};

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_CUDA_RUNTIME_TABLE_H_
