// RoIAlign's derivative in a box. A sample that lies exactly on a pixel has the slope after it.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_BOX_SLOPES_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_BOX_SLOPES_H_

#include "cc/families/roi_align/grids.h"
#include "cc/families/roi_align/maxima.h"

namespace tf_roi {

// A volume's bin along its rows, which run through all slices. Along the columns, only `in_slice`
// is set. A `Bin` is a MovingBin, or anything else that has its taps.
template <typename Bin>
struct MovingStack {
  Bin slices;
  Bin in_slice;
  int height;
};

template <typename Real>
TF_ROI_INLINE MovingBin<Real> MovingAlong(const AlignGrid<Real>& grid, const RegionProblem& problem,
                                          bool is_row, int bin) {
  return grid.Axis(is_row).Moving(bin, is_row ? problem.crop_height : problem.crop_width);
}

template <typename Real>
TF_ROI_INLINE MovingStack<MovingBin<Real>> MovingAlong(const VolumeGrid<Real>& grid,
                                                       const RegionProblem& problem, bool is_row,
                                                       int bin) {
  if (!is_row) return {{}, grid.x.Moving(bin, problem.crop_width), 0};
  const StackedAxis<Real>& stack = grid.y;
  return {stack.slices.Moving(bin / stack.row_bins, problem.crop_depth),
          stack.rows.Moving(bin % stack.row_bins, stack.row_bins), stack.height};
}

// A rotated box's sample, and how it moves with the box. What follows from it needs no float64.
template <typename Real>
struct TurnedSample {
  struct Vector {
    Real x, y;
  };

  Vector place;
  Vector by_width, by_height, by_angle;
  Real share;

  static TF_ROI_INLINE TurnedSample Of(const RotatedGrid<Real>& grid, Point place, Point in_bins) {
    const auto narrow = [](Point p) {
      return Vector{static_cast<Real>(p.x), static_cast<Real>(p.y)};
    };
    const auto on_map = [&](Point own) { return narrow(grid.turn().FromOwnFrame(own)); };
    const Point own = grid.OwnPlace(in_bins), growth = grid.Growth(in_bins);
    return {narrow(place), on_map({growth.x, 0}), on_map({0, growth.y}), on_map({own.y, -own.x}),
            static_cast<Real>(grid.share())};
  }
};

// Derivatives of the loss in a box's start and size, in map pixels.
template <typename Real>
struct BoxSlopes {
  Real y_start;
  Real y_size;
  Real x_start;
  Real x_size;
  Real z_start;
  Real z_size;
  Real angle;  // In counter-clockwise radians. A rotated box's starts are those of its centre.

  TF_ROI_INLINE void Add(const BoxSlopes& other, Real weight = 1) {
    y_start += weight * other.y_start;
    y_size += weight * other.y_size;
    x_start += weight * other.x_start;
    x_size += weight * other.x_size;
    z_start += weight * other.z_start;
    z_size += weight * other.z_size;
    angle += weight * other.angle;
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
    Add({by_y, by_y * rows.Fraction(term.row), by_x, by_x * columns.Fraction(term.column), 0, 0,
         0});
  }

  // Adds `weight` times the slopes of a bin's mean. Returns that mean, if it is wanted.
  template <typename Bin, typename Read>
  TF_ROI_INLINE Real AddMean(const Bin& rows, const Bin& columns, Real weight, bool wants_mean,
                             Read&& read) {
    Real mean = 0;
    rows.ForEachTap([&](const MovingTap<Real>& y) {
      Real of_row = 0, by_start = 0, by_size = 0;
      const bool needs_values = (weight != 0 && y.moves()) || (wants_mean && y.weight != 0);
      const bool needs_slopes = weight != 0 && y.weight != 0;
      columns.ForEachTap([&](const MovingTap<Real>& x) {
        if (!(needs_values && x.weight != 0) && !(needs_slopes && x.moves())) return;
        const Real value = read(y.index, x.index);
        of_row += x.weight * value, by_start += x.by_start * value, by_size += x.by_size * value;
      });
      mean += y.weight * of_row;
      Add({y.by_start * of_row, y.by_size * of_row, y.weight * by_start, y.weight * by_size, 0, 0,
           0},
          weight);
    });
    return mean;
  }

  template <typename Bin, typename Read>
  TF_ROI_INLINE void AddBin(const Bin& rows, const Bin& columns, Read&& read) {
    AddMean(rows, columns, 1, false, read);
  }

  template <typename Bin, typename Read>
  TF_ROI_INLINE void AddBin(const MovingStack<Bin>& rows, const MovingStack<Bin>& columns,
                            Read&& read) {
    rows.slices.ForEachTap([&](const MovingTap<Real>& z) {
      const Real mean = AddMean(rows.in_slice, columns.in_slice, z.weight, z.moves(),
                                [&](int y, int x) { return read(z.index * rows.height + y, x); });
      z_start += z.by_start * mean, z_size += z.by_size * mean;
    });
  }

  template <typename Read>
  TF_ROI_INLINE void AddSample(const TurnedSample<Real>& sample, const Rectangle& map,
                               Read&& read) {
    BoxSlopes at{};
    at.AddBin(MovingBin<Real>{BinSamples<Real>::One(sample.place.y, map.rows.end), 0, 0},
              MovingBin<Real>{BinSamples<Real>::One(sample.place.x, map.columns.end), 0, 0}, read);
    const auto along = [&](auto way) { return at.x_start * way.x + at.y_start * way.y; };
    Add({at.y_start, along(sample.by_height), at.x_start, along(sample.by_width), 0, 0,
         along(sample.by_angle)},
        sample.share);
  }

  template <typename Read>
  TF_ROI_INLINE void AddBinOf(const RotatedGrid<Real>& grid, int row, int column, Read&& read) {
    grid.ForEachSample(row, column, grid.map(), [&](Point place, Point in_bins) {
      AddSample(TurnedSample<Real>::Of(grid, place, in_bins), grid.map(), read);
    });
  }

  template <typename Read>
  TF_ROI_INLINE void AddWinner(const MovingBin<Real>& rows, const MovingBin<Real>& columns,
                               int64_t winner, AlignMode mode, Read&& read) {
    BinTerm term;
    if (UnpackWinner(winner, rows.samples.count, columns.samples.count, mode, &term)) {
      AddTerm(rows, columns, term, read);
    }
  }

  // Writes one row of the boxes' gradient, in their own format.
  TF_ROI_INLINE void Write(const RegionProblem& problem, int64_t box, const Level& level) const {
    const BoxList& boxes = problem.boxes;
    const BoxFormat format = boxes.format;
    Real* const all = static_cast<Real*>(problem.boxes_gradient);
    all[box * boxes.columns()] = 0;  // It may be the image index.
    Real* const row = all + boxes.BoxOffset(box);
    const auto write = [&](int axis, Real start, Real size, double scale, double image_length) {
      const Real unit = static_cast<Real>(scale * (format.relative ? image_length : 1));
      const bool moves_start =
          format.encoding == BoxFormat::kCenterAndSize && format.kind != BoxFormat::kRotated;
      Real* to = row + format.ColumnOf(axis);
      to[0] = unit * (format.encoding == BoxFormat::kCorners ? start - size : start);
      to[format.axes()] = unit * (moves_start ? size - start / 2 : size);
    };
    write(0, x_start, x_size, level.scales.x, boxes.image_width);
    write(1, y_start, y_size, level.scales.y, boxes.image_height);
    if (format.kind == BoxFormat::kVolume) write(2, z_start, z_size, level.scales.z, 1);
    if (format.kind == BoxFormat::kRotated) row[4] = angle * static_cast<Real>(AngleUnit(format));
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_BOX_SLOPES_H_
