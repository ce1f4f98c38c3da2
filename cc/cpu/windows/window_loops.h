// The vector loops of RoIPool and max pooling. They run over channels, which are last.
#ifndef TF_ROI_CC_CPU_WINDOWS_WINDOW_LOOPS_H_
#define TF_ROI_CC_CPU_WINDOWS_WINDOW_LOOPS_H_

#include "cc/core/dtype.h"
#include "cc/core/window_maximum.h"
#include "cc/cpu/runtime/isa.h"
#include "cc/cpu/runtime/plane.h"

namespace tf_roi::cpu {

// For each row and column of a result, the rows and columns of the source that it reads.
struct Windows {
  const Range* rows;
  const Range* columns;
  int height;
  int width;
  Range slices = {0, 1};  // Of a volume. They are the same for all of the windows.
  int slice_height = 0;

  TF_ROI_INLINE bool in_first_slice() const { return slices.begin == 0 && slices.end == 1; }

  // With `kFirstSlice`, the compiler knows that there is one slice and drops the work for others.
  template <bool kFirstSlice = false>
  TF_ROI_INLINE Window At(int64_t y, int64_t x) const {
    if constexpr (kFirstSlice) return {{rows[y], columns[x]}};
    return {{rows[y], columns[x]}, slices, slice_height};
  }
};

// Values that were taken from a map, and their winners.
template <typename T>
struct Pooled {
  Plane<T> values;
  IndexBuffer winners;
  int map_width;
};

template <typename T>
struct WindowLoops {
  using Real = RealFor<T>;

  // The winners may be null.
  void (*maximum)(const T* map, Windows windows, Pooled<T> result, bool stream);
  // Reads the winners, and writes the values that they name.
  void (*select)(const T* map, Windows windows, Pooled<T> result, bool stream);

  // The gradient of some pixels, from the one with index `first`. Each gathers from the windows
  // that cover it, in order, so no index is ever used as an address.
  void (*collect)(Pooled<const T> gradient, Windows covering, int first, Plane<T> result,
                  bool stream);
  void (*collect_add)(Pooled<const T> gradient, Windows covering, int first, Plane<Real> sums,
                      bool stream);

  template <Isa>
  static WindowLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_WINDOWS_WINDOW_LOOPS_H_
