// The vector loops of RoIAlign's maximum modes and of its box gradient. They run over channels,
// which are last, and follow tables that the caller made from the geometry.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_SAMPLE_LOOPS_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_SAMPLE_LOOPS_H_

#include "cc/core/dtype.h"
#include "cc/cpu/runtime/isa.h"
#include "cc/cpu/runtime/plane.h"
#include "cc/families/roi_align/box_slopes.h"

namespace tf_roi::cpu {

// BinSamples, computed once for all blocks of channels.
template <typename Real>
struct SampleList {
  using Weight = Real;

  const Sample<Real>* samples;
  int dropped;  // Of the first ones, in the backward pass only. A winner counts those too.
  int count;
  bool skips_before;
  bool skips_after;

  TF_ROI_INLINE Sample<Real> operator[](int i) const { return samples[i]; }
};

// The samples of a rectangle of bins of one box.
template <typename Real>
struct BinTable {
  const SampleList<Real>* rows;
  const SampleList<Real>* columns;
  int height;
  int width;
  AlignMode mode;
};

// Each has a value for every channel.
template <typename T>
struct MaximumScratch {
  const T* zero_pixel;  // Read in place of a pixel without weight.
  const RealFor<T>* zeros;
  const RealFor<T>* lowest;  // Minus infinity.
  RealFor<T>* partial;
};

template <typename T>
struct SampleLoops {
  using Real = RealFor<T>;

  void (*maximum)(Plane<const T> map, BinTable<Real> bins, const MaximumScratch<T>& scratch,
                  T* crop, bool stream);
  void (*find_winners)(Plane<const T> map, BinTable<Real> bins, int64_t* winners, bool stream);
  void (*gather_winners)(Plane<const T> map, BinTable<Real> bins, const int64_t* winners, T* crop);
  // Adds to those of the winners' pixels that lie in `tile`, whose first pixel starts `sums`.
  void (*scatter_winners)(Plane<const T> crop, BinTable<Real> bins, const int64_t* winners,
                          Rectangle tile, Plane<Real> sums);

  // What one bin's maxima add to its box's gradient.
  BoxSlopes<Real> (*winner_slopes)(Plane<const T> map, const MovingBin<Real>& rows,
                                   const MovingBin<Real>& columns, const T* gradient,
                                   const int64_t* winners, AlignMode mode);
  Real (*dot)(const T* a, const T* b, int64_t size);

  template <Isa>
  static SampleLoops For();
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_SAMPLE_LOOPS_H_
