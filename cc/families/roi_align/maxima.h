// RoIAlign's two maximum modes. Once it is known what won each bin, they are linear in the
// features, which is how they get gradients of every order. `Samples` is BinSamples, or a table
// of what that gives.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_MAXIMA_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_MAXIMA_H_

#include "cc/core/maximum.h"
#include "cc/families/roi_align/geometry.h"

namespace tf_roi {

// A winner names a sample of its bin by row and column, and for kOnnxMax one of its four corners.
// `term` is column * 4 + corner.
TF_ROI_INLINE int64_t PackWinner(int64_t row, int64_t term) {
  return term < 0 ? kNoWinner : row << 32 | term;
}

// Calls `visit(corner, y, x, weight)` for the four pixels around a sample, in row-major order.
template <typename Real, typename Visit>
TF_ROI_INLINE void ForEachCorner(const Sample<Real>& y, const Sample<Real>& x, Visit&& visit) {
  TF_ROI_UNROLL_ON_GPU
  for (int corner = 0; corner < 4; ++corner) {
    const Tap<Real> row = corner < 2 ? y.low : y.high;
    const Tap<Real> column = corner % 2 == 0 ? x.low : x.high;
    visit(corner, row.index, column.index, row.weight * column.weight);
  }
}

// A sample of a bin, or one of its corners.
struct BinTerm {
  static constexpr int kAllCorners = -1;

  int row;
  int column;
  int corner;

  TF_ROI_INLINE bool Includes(int other) const { return corner == kAllCorners || corner == other; }
};

// Winners reach the raw ops as tensors, so one that names no sample of the bin counts as none.
TF_ROI_INLINE bool UnpackWinner(int64_t winner, int rows, int columns, AlignMode mode,
                                BinTerm* term) {
  const int64_t row = winner >> 32, column = (winner & 0xffffffff) / 4;
  *term = {static_cast<int>(row), static_cast<int>(column),
           mode == AlignMode::kOnnxMax ? static_cast<int>(winner & 3) : BinTerm::kAllCorners};
  return winner >= 0 && row < rows && column < columns;
}

// Calls `visit(y, x, weight)` for the pixels that make up a winner.
template <typename Samples, typename Visit>
TF_ROI_INLINE void ForEachWinnerPixel(int64_t winner, const Samples& rows, const Samples& columns,
                                      AlignMode mode, Visit&& visit) {
  BinTerm term;
  if (!UnpackWinner(winner, rows.count, columns.count, mode, &term)) return;
  ForEachCorner(rows[term.row], columns[term.column],
                [&](int corner, int y, int x, typename Samples::Weight weight) {
                  if (term.Includes(corner) && weight != 0) visit(y, x, weight);
                });
}

// The maxima of one bin for `kCount` channels, or vectors of channels. `Index` is an integer, or a
// vector of them as wide as `Value`.
template <typename Value, typename Index, int kCount>
struct BinMaximum {
  Value best[kCount];
  Index row[kCount];
  Index term[kCount];

  // `read(y, x, values)` loads a pixel's channels.
  template <typename Samples, typename Read>
  TF_ROI_INLINE void Find(const Samples& rows, const Samples& columns, AlignMode mode,
                          Read&& read) {
    using Real = typename Samples::Weight;
    // Samples off the map compete too, as zeros, at their place in row-major order.
    const Value zeros[kCount] = {};
    const bool zero_is_first =
        rows.count == 0 || columns.count == 0 || rows.skips_before || columns.skips_before;
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) {
      best[i] = Value{} + (zero_is_first ? Real{0} : -static_cast<Real>(INFINITY));
      row[i] = Index{};
      term[i] = Index{} + (zero_is_first ? kNoWinner : 0);
    }
    for (int iy = 0; iy < rows.count; ++iy) {
      const Sample<Real> sample_y = rows[iy];
      for (int ix = 0; ix < columns.count; ++ix) {
        Value sums[kCount] = {};
        ForEachCorner(sample_y, columns[ix], [&](int corner, int y, int x, Real weight) {
          Value terms[kCount] = {};
          if (weight != 0) read(y, x, terms);
          TF_ROI_UNROLL
          for (int i = 0; i < kCount; ++i) {
            terms[i] *= weight;
            sums[i] += terms[i];
          }
          if (mode == AlignMode::kOnnxMax) Offer(terms, iy, ix * 4 + corner);
        });
        if (mode != AlignMode::kOnnxMax) Offer(sums, iy, ix * 4);
      }
      if (iy == 0 && columns.skips_after) Offer(zeros, 0, kNoWinner);
    }
    if (rows.skips_after) Offer(zeros, 0, kNoWinner);
  }

 private:
  TF_ROI_INLINE void Offer(const Value (&values)[kCount], int new_row, int new_term) {
    TF_ROI_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const auto wins = Beats(values[i], best[i]);
      best[i] = wins ? values[i] : best[i];
      row[i] = wins ? Index{} + new_row : row[i];
      term[i] = wins ? Index{} + new_term : term[i];
    }
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_MAXIMA_H_
