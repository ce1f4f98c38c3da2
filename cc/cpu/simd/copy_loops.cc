#include "cc/cpu/simd/copy_loops.h"

#include "cc/cpu/simd/simd.h"

namespace tf_roi::cpu {
namespace {

template <typename T>
void Drain(RealFor<T>* sums, int64_t size, T* result, bool stream) {
  ForEachStore(result, size, stream,
               [=](auto block, int64_t offset, bool streams) TF_ROI_INLINE_LAMBDA {
                 constexpr int kLanes = block.kLanes;
                 Store<kLanes>(Load<kLanes>(sums + offset), result + offset, streams);
                 Store<kLanes>(Vector<RealFor<T>, kLanes>{}, sums + offset);
               });
}

template <typename T>
void Zero(T* result, int64_t size, bool stream) {
  ForEachStore(result, size, stream,
               [=](auto block, int64_t offset, bool streams) TF_ROI_INLINE_LAMBDA {
                 Store<block.kLanes>(Vector<RealFor<T>, block.kLanes>{}, result + offset, streams);
               });
}

template <typename T>
void Stream(const T* values, int64_t size, T* result) {
  ForEachStore(result, size, true,
               [=](auto block, int64_t offset, bool streams) TF_ROI_INLINE_LAMBDA {
                 using Bits = Vector<uint8_t, block.kLanes * sizeof(T)>;
                 StoreBits(LoadBits<Bits>(values + offset), result + offset, streams);
               });
}

}  // namespace

template <typename T>
template <Isa>
CopyLoops<T> CopyLoops<T>::For() {
  return {Drain<T>, Zero<T>, Stream<T>};
}

TF_ROI_INSTANTIATE_LOOPS(CopyLoops);

}  // namespace tf_roi::cpu
