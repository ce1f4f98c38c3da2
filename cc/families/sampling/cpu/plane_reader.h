// A thread's view of one plane's pixels: where they are, or a copy.
#ifndef TF_ROI_CC_FAMILIES_SAMPLING_CPU_PLANE_READER_H_
#define TF_ROI_CC_FAMILIES_SAMPLING_CPU_PLANE_READER_H_

#include <algorithm>
#include <optional>

#include "cc/cpu/runtime/memory.h"
#include "cc/families/sampling/cpu/channel_loops.h"
#include "cc/families/sampling/problem.h"

namespace tf_roi::cpu {

template <typename T>
struct PlanePixels {
  ChannelRows<const T> pixels;
  // A finite pixel. Taps outside the maps read it with a factor of 0, which spares the loops a
  // choice for each tap.
  int stand_in;
};

template <typename T>
class PlaneReader {
 public:
  // `readers` is how many threads share the queries of a plane.
  PlaneReader(const SampleProblem& problem, int64_t readers)
      : problem_(problem),
        gains_by_copying_(problem.heads > 1 &&
                          problem.taps_of_plane() / readers > kReadsOfPixel * problem.pixels) {}

  PlanePixels<T> Open(int64_t plane) {
    const int64_t channels = problem_.channels;
    const ChannelRows<const T> given{problem_.ValuesOf<T>(plane), problem_.stride(), channels};
    if (!gains_by_copying_ && problem_.pixels > 0 && are_finite_(given[0], channels)) {
      return {given, 0};
    }
    // A copy comes after a pixel of zeros.
    if (!copy_) copy_.emplace((problem_.pixels + int64_t{1}) * channels);
    const ChannelRows<T> copy{copy_->get() + channels, channels, channels};
    if (plane != copied_plane_) {
      std::fill_n(copy[-1], channels, T{});
      for (int pixel = 0; pixel < problem_.pixels; ++pixel) {
        std::copy_n(given[pixel], channels, copy[pixel]);
      }
      copied_plane_ = plane;
    }
    return {{copy.data, channels, channels}, -1};
  }

 private:
  // One head's pixels lie far apart, and so share a few sets of the cache. If each is read more
  // often than this, it pays to copy them together.
  static constexpr int64_t kReadsOfPixel = 8;

  const SampleProblem& problem_;
  const bool gains_by_copying_;
  bool (*const are_finite_)(const T*, int64_t) = ActiveLoops<ChannelLoops<T>>().are_finite;
  std::optional<Scratch<T>> copy_;
  int64_t copied_plane_ = -1;
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_SAMPLING_CPU_PLANE_READER_H_
