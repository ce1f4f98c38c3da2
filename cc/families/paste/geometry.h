// Where the pixels of an image read a mask, for every device and both directions.
#ifndef TF_ROI_CC_FAMILIES_PASTE_GEOMETRY_H_
#define TF_ROI_CC_FAMILIES_PASTE_GEOMETRY_H_

#include <math.h>

#include "cc/core/box_format.h"
#include "cc/core/padded_boxes.h"

namespace tf_roi {

// A position between the mask's cells `low` and `low + 1`. Cells outside the mask hold zeros.
template <typename Real>
struct Between {
  int low;
  Real fraction;

  TF_ROI_INLINE Real Blend(Real first, Real second) const {
    return first * (1 - fraction) + second * fraction;
  }

  TF_ROI_INLINE Real WeightOf(int cell) const {
    return cell == low ? 1 - fraction : cell == low + 1 ? fraction : 0;
  }
};

template <typename Real>
struct PasteAxis {
  static constexpr int kOutside = -2;

  Interval<Real> side;
  int cells;   // Of the mask.
  int pixels;  // Of the image.

  // Outside the mask, both cells are.
  TF_ROI_INLINE Between<Real> operator[](int pixel) const {
    const Real length = static_cast<Real>(cells), half = static_cast<Real>(0.5);
    const Real position = (static_cast<Real>(pixel) + half - side.low) * length / side.size - half;
    if (!(position > -1 && position < length)) return {kOutside, 0};
    const int low = position < 0 ? -1 : static_cast<int>(position);
    return {low, position - static_cast<Real>(low)};
  }

  // A range that holds every pixel that reads one of `some` cells.
  TF_ROI_INLINE Range PixelsOf(Range some) const {
    if (some.empty()) return {0, 0};
    const double step = static_cast<double>(side.size) / cells;
    const double slack = 1 + 1e-6 * fabs(side.low) + 1e-6 * side.size;
    const double from = side.low + (some.begin - 0.5) * step,
                 to = side.low + (some.end + 0.5) * step;
    return {static_cast<int>(Clamp<double>(from - slack, 0, pixels)),
            static_cast<int>(Clamp<double>(to + slack, 0, pixels))};
  }

  // Without the pixels at either end that lie outside the mask.
  TF_ROI_INLINE Range Trim(Range some) const {
    while (!some.empty() && (*this)[some.begin].low == kOutside) ++some.begin;
    while (!some.empty() && (*this)[some.end - 1].low == kOutside) --some.end;
    return some;
  }
};

template <typename Real>
struct Placement {
  enum Kind { kPasted, kEmpty, kBad };

  Kind kind;
  PasteAxis<Real> y;
  PasteAxis<Real> x;
};

struct PasteSettings {
  bool is_float64;
  BoxFormat format;
  bool has_threshold;  // The planes are then bool.
  double threshold;
};

// The forward pass reads the masks and writes the planes. The backward pass does the opposite.
struct PasteProblem : PasteSettings {
  PaddedBoxes boxes;
  int mask_height, mask_width;
  int image_height, image_width;
  void* masks;
  void* planes;

  TF_ROI_INLINE int64_t count() const { return boxes.images * boxes.rows; }
  TF_ROI_INLINE int64_t cells() const { return int64_t{mask_height} * mask_width; }
  TF_ROI_INLINE int64_t pixels() const { return int64_t{image_height} * image_width; }

  template <typename Real>
  TF_ROI_INLINE Placement<Real> Place(int64_t mask) const {
    const int64_t real_rows = boxes.RealRows(mask / boxes.rows);
    if (real_rows < 0) return {Placement<Real>::kBad, {}, {}};
    if (mask % boxes.rows >= real_rows) return {Placement<Real>::kEmpty, {}, {}};
    const Real* box = boxes.Row<Real>(0, mask);
    const auto axis = [&](int first, int cells, int pixels) {
      const Real unit = format.relative ? static_cast<Real>(pixels) : 1;
      return PasteAxis<Real>{ToInterval(format.encoding, box[first] * unit, box[first + 2] * unit),
                             cells, pixels};
    };
    const PasteAxis<Real> y = axis(format.y_first ? 0 : 1, mask_height, image_height);
    const PasteAxis<Real> x = axis(format.y_first ? 1 : 0, mask_width, image_width);
    const bool is_finite = IsFinite(y.side.low) && IsFinite(y.side.size) && IsFinite(x.side.low) &&
                           IsFinite(x.side.size);
    return {!is_finite                           ? Placement<Real>::kBad
            : y.side.size > 0 && x.side.size > 0 ? Placement<Real>::kPasted
                                                 : Placement<Real>::kEmpty,
            y, x};
  }

  // Holds every pixel that is not 0 or false.
  template <typename Real>
  TF_ROI_INLINE Rectangle Footprint(const Placement<Real>& at) const {
    if (at.kind != Placement<Real>::kPasted) return {};
    Rectangle pixels{at.y.PixelsOf({0, mask_height}), at.x.PixelsOf({0, mask_width})};
    // The zeros around the mask would pass a threshold of 0.
    if (has_threshold && static_cast<Real>(threshold) <= 0) {
      pixels = {at.y.Trim(pixels.rows), at.x.Trim(pixels.columns)};
    }
    return pixels.empty() ? Rectangle{} : pixels;
  }

  // One row of a mask, at a pixel's column.
  template <typename Real>
  TF_ROI_INLINE Real ReadRow(int64_t mask, int row, Between<Real> at) const {
    if (row < 0 || row >= mask_height) return 0;
    const Real* values =
        static_cast<const Real*>(masks) + mask * cells() + int64_t{row} * mask_width;
    return at.Blend(at.low >= 0 ? values[at.low] : 0,
                    at.low >= -1 && at.low + 1 < mask_width ? values[at.low + 1] : 0);
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_PASTE_GEOMETRY_H_
