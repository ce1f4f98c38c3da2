// RoIAlign's derivative in a box. A sample that lies exactly on a pixel has the slope after it.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_BOX_SLOPES_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_BOX_SLOPES_H_

#include "cc/families/roi_align/maxima.h"

namespace tf_roi {

// Derivatives of the loss in a box's start and size, in map pixels.
template <typename Real>
struct BoxSlopes {
  Real y_start;
  Real y_size;
  Real x_start;
  Real x_size;

  TF_ROI_INLINE void Add(const BoxSlopes& other, Real weight = 1) {
    y_start += weight * other.y_start;
    y_size += weight * other.y_size;
    x_start += weight * other.x_start;
    x_size += weight * other.x_size;
  }

  // `read(y, x)` gives a pixel's channels times the bin's gradient, summed.
  template <typename Read>
  TF_ROI_INLINE void AddTerm(const MovingBin<Real>& rows, const MovingBin<Real>& columns,
                             BinTerm term, Read&& read) {
    const Sample<Real> y = rows.samples[term.row], x = columns.samples[term.column];
    const Real down = rows.samples.HasSlope(term.row),
               across = columns.samples.HasSlope(term.column);
    Real by_y = 0, by_x = 0;
    ForEachCorner(y, x, [&](int corner, int row, int column, Real) {
      const Real y_weight =
          (corner < 2 ? -down : down) * (corner % 2 == 0 ? x.low.weight : x.high.weight);
      const Real x_weight =
          (corner % 2 == 0 ? -across : across) * (corner < 2 ? y.low.weight : y.high.weight);
      // Both are zero for a pixel off the map, or NaN if the box is too large to have a position.
      const bool on_map = row < rows.samples.length && column < columns.samples.length;
      if (!term.Includes(corner) || !on_map || (y_weight == 0 && x_weight == 0)) return;
      const Real value = read(row, column);
      by_y += y_weight * value;
      by_x += x_weight * value;
    });
    Add({by_y, by_y * rows.Fraction(term.row), by_x, by_x * columns.Fraction(term.column)});
  }

  template <typename Read>
  TF_ROI_INLINE void AddMean(const MovingBin<Real>& rows, const MovingBin<Real>& columns,
                             Read&& read) {
    for (int row = 0; row < rows.samples.count; ++row) {
      BoxSlopes sum{};
      for (int column = 0; column < columns.samples.count; ++column) {
        sum.AddTerm(rows, columns, {row, column, BinTerm::kAllCorners}, read);
      }
      Add(sum, rows.samples.share * columns.samples.share);
    }
  }

  template <typename Read>
  TF_ROI_INLINE void AddWinner(const MovingBin<Real>& rows, const MovingBin<Real>& columns,
                               int64_t winner, AlignMode mode, Read&& read) {
    BinTerm term;
    if (UnpackWinner(winner, rows.samples.count, columns.samples.count, mode, &term)) {
      AddTerm(rows, columns, term, read);
    }
  }

  // Writes one row of the boxes' gradient, in their own format. `scale` is the level's.
  TF_ROI_INLINE void Write(const RegionProblem& problem, int64_t box, double scale) const {
    const BoxList& boxes = problem.boxes;
    Real* row = static_cast<Real*>(problem.boxes_gradient) + box * boxes.columns();
    row[0] = 0;  // It may be the image index.
    const auto write = [&](int first, Real start, Real size, double image_length) {
      const Real unit = static_cast<Real>(boxes.format.relative ? scale * image_length : scale);
      const BoxFormat::Encoding encoding = boxes.format.encoding;
      Real* to = row + boxes.columns() - 4 + first;
      to[0] = unit * (encoding == BoxFormat::kCorners ? start - size : start);
      to[2] = unit * (encoding == BoxFormat::kCenterAndSize ? size - start / 2 : size);
    };
    write(boxes.format.y_first ? 0 : 1, y_start, y_size, boxes.image_height);
    write(boxes.format.y_first ? 1 : 0, x_start, x_size, boxes.image_width);
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_BOX_SLOPES_H_
