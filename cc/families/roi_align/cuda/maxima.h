// RoIAlign's maxima, as operators for the kernels of crops and of their gradient.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_MAXIMA_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_MAXIMA_H_

#include "cc/cuda/regions/crop_blocks.h"
#include "cc/cuda/regions/gradient_tiles.h"
#include "cc/families/roi_align/cuda/geometry.h"
#include "cc/families/roi_align/maxima.h"

namespace tf_roi::cuda {

template <typename T, int kWidth>
struct Maximum : AlignGeometry<RealFor<T>>, OnChannels<T, kWidth> {
  using Real = RealFor<T>;
  using Bin = BinSamples<Real>;

  TF_ROI_DEVICE void PlanBin(const AlignGrid<Real>& box, bool is_row, int index, Bin* bin) const {
    *bin = box.Bin(is_row, index);
  }

  TF_ROI_DEVICE void Compute(const Bin& rows, const Bin& columns, MapView<T> map,
                             CropView<T> crop) const {
    BinMaximum<Real, int, kWidth> maximum;
    maximum.Find(rows, columns, this->settings.mode, [&](int y, int x, Real(&values)[kWidth]) {
      Pack<T, kWidth>::Load(map.At(y, x)).Unpack(values);
    });
    if (crop.values) Pack<T, kWidth>::Store(maximum.best, crop.values);
    if (!crop.winners) return;
    TF_ROI_UNROLL
    for (int i = 0; i < kWidth; ++i) crop.winners[i] = PackWinner(maximum.row[i], maximum.term[i]);
  }
};

// Each channel has a winner of its own, so a thread takes one.
template <typename T>
struct GivenWinners : Maximum<T, 1> {
  using Real = RealFor<T>;
  using Bin = BinSamples<Real>;

  TF_ROI_DEVICE void Compute(const Bin& rows, const Bin& columns, MapView<T> map,
                             CropView<T> crop) const {
    Real sum[1] = {};
    ForEachWinnerPixel(
        *crop.winners, rows, columns, this->settings.mode,
        [&](int y, int x, Real weight) { Pack<T, 1>::Load(map.At(y, x)).AddTo(weight, sum); });
    Pack<T, 1>::Store(sum, crop.values);
  }
};

template <typename T>
struct WinnersGradient : AlignGeometry<RealFor<T>>, OnChannels<T, 1> {
  using Real = RealFor<T>;
  using Bin = BinSamples<Real>;

  TF_ROI_DEVICE unsigned PlanBin(const AlignGrid<Real>& box, bool is_row, int index, int first,
                                 Bin* bin) const {
    const Bin samples = box.Bin(is_row, index);
    *bin = samples;
    return TileBits(samples.Pixels(), first);
  }

  TF_ROI_DEVICE void Gather(const Bin& row, const Bin* columns, Range touching,
                            const PatchGradient<T>& gradient, Real (&sums)[kTileSide][1]) const {
    for (int bin = touching.begin; bin < touching.end; ++bin) {
      const int64_t offset = int64_t{bin} * gradient.channels;
      const auto value = Pack<T, 1>::Load(gradient.values + offset);
      ForEachWinnerPixel(gradient.winners[offset], row, columns[bin], this->settings.mode,
                         [&](int y, int x, Real weight) {
                           TF_ROI_UNROLL
                           for (int i = 0; i < kTileSide; ++i) {
                             if (y == gradient.y && x == gradient.left + i)
                               value.AddTo(weight, sums[i]);
                           }
                         });
    }
  }
};

}  // namespace tf_roi::cuda

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CUDA_MAXIMA_H_
