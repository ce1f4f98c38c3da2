// The loops that take listed taps through the channels. A lane is a channel.
#ifndef TF_ROI_CC_FAMILIES_SAMPLING_CPU_CHANNEL_LOOPS_H_
#define TF_ROI_CC_FAMILIES_SAMPLING_CPU_CHANNEL_LOOPS_H_

#include "cc/core/dtype.h"
#include "cc/families/sampling/cpu/tap_loops.h"

namespace tf_roi::cpu {

// The pixels or the queries of one plane.
template <typename T>
struct ChannelRows {
  T* data;
  int64_t stride;
  int64_t channels;

  TF_ROI_INLINE T* operator[](int64_t row) const { return data + row * stride; }
};

template <typename T>
struct ChannelLoops {
  using Real = RealFor<T>;

  void (*sum)(const TapLines<Real>& taps, ChannelRows<const T> values, ChannelRows<T> sums,
              bool stream);
  // Adds to the pixels in `band`, which `totals` starts with, and skips the others.
  void (*scatter)(const TapLines<Real>& taps, ChannelRows<const T> upstream, Range band,
                  Real* totals);
  // Makes each tap's factor the sum over the channels of its pixel times its query's gradient.
  void (*multiply)(const TapLines<Real>& taps, ChannelRows<const T> values,
                   ChannelRows<const T> upstream);
  // Moves totals to their pixels, and leaves zeros.
  void (*drain)(Real* totals, int64_t pixels, ChannelRows<T> values, bool stream);
  bool (*are_finite)(const T* values, int64_t count);

  template <Isa>
  static ChannelLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_SAMPLING_CPU_CHANNEL_LOOPS_H_
