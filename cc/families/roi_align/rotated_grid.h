// The sampling grid of a rotated box: that of the upright one, turned about its centre. Positions
// are in double for every type.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_ROTATED_GRID_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_ROTATED_GRID_H_

#include "cc/core/rotation.h"
#include "cc/families/roi_align/geometry.h"

namespace tf_roi {

// All samples of a box. Number `j` of line `i` lies at `first + j * along + i * down`.
struct SampleLattice {
  Point first;
  Point along;
  Point down;
  int bin_width;  // In samples.
  int bin_height;
  double share;

  // Of a sample that is counted from its bin's first.
  TF_ROI_INLINE Point At(int row, int column, int line, int number) const {
    const double i = 1.0 * row * bin_height + line, j = 1.0 * column * bin_width + number;
    return {first.x + j * along.x + i * down.x, first.y + j * along.y + i * down.y};
  }
  TF_ROI_INLINE Point BinStep() const { return {along.x * bin_width, along.y * bin_width}; }
};

template <typename Real>
class RotatedGrid {
 public:
  static constexpr int kWorthSearching = 16;  // Samples along one side of a bin.

  // Consecutive numbers of evenly spaced points. A huge box has too many for an integer.
  struct Run {
    double first;
    double count;

    TF_ROI_INLINE int size() const { return static_cast<int>(Clamp<double>(count, 0, 1 << 30)); }

    // Holds those for which `start + number * step` is within `reach` of `middle`.
    TF_ROI_INLINE Run Near(double start, double step, double middle, double reach) const {
      if (fabs(step) * (first + count) < 1e-3)
        return {first, fabs(start - middle) <= reach + 1 ? count : 0};
      const double at = (middle - start) / step, radius = reach / fabs(step);
      const double from = Max(first, floor(at - radius));
      // The last bound holds even where rounding has made the others meaningless.
      return {from, Min(Min(first + count, ceil(at + radius) + 1) - from, 2 * radius + 4)};
    }
  };

  // Some samples of one line of a bin.
  struct Line {
    double number;
    Point start;  // Where the line's sample 0 lies on the map.
    Run samples;
  };

  static TF_ROI_INLINE RotatedGrid Of(const Region<Real>& region, const Level& level,
                                      const RegionProblem& problem, const AlignSettings& settings) {
    const double scale = level.scales.x;  // The same for y.
    const auto divide = [&](Real size, int bins) {
      return Division::Of<Real>({-size / 2, size / 2, size}, scale, 0, bins, settings);
    };
    const double shift = settings.aligned ? 0.5 : 0;
    RotatedGrid grid;
    grid.center_ = {region.center_x * scale - shift, region.center_y * scale - shift};
    grid.turn_ = RotationOf(problem.boxes.format, region.angle);
    grid.u_ = divide(region.x.size, problem.crop_width);
    grid.v_ = divide(region.y.size, problem.crop_height);
    const Point counts{Max(grid.u_.samples, 1.0), Max(grid.v_.samples, 1.0)};
    grid.gap_ = {grid.u_.bin_size / counts.x, grid.v_.bin_size / counts.y};
    grid.share_ = 1 / counts.x / counts.y;
    grid.map_ = {{0, level.height}, {0, level.width}};
    grid.bins_ = problem.all_bins();
    return grid;
  }

  TF_ROI_INLINE Rectangle map() const { return map_; }
  TF_ROI_INLINE Rectangle all_bins() const { return bins_; }
  TF_ROI_INLINE Rotation turn() const { return turn_; }
  TF_ROI_INLINE double share() const { return share_; }

  // Of a place that is counted in bins: where it lies in the box's own frame.
  TF_ROI_INLINE Point OwnPlace(Point in_bins) const {
    return {u_.start + in_bins.x * u_.bin_size, v_.start + in_bins.y * v_.bin_size};
  }

  // And how far it moves there as the width and the height grow.
  TF_ROI_INLINE Point Growth(Point in_bins) const {
    const auto along = [](const Division& side, double place, int bins) {
      return side.size_is_held ? -0.5 : place / bins - 0.5;
    };
    return {along(u_, in_bins.x, bins_.columns.end), along(v_, in_bins.y, bins_.rows.end)};
  }

  TF_ROI_INLINE Rectangle Pixels(const Rectangle& bins) const {
    if (u_.samples == 0 || v_.samples == 0) return {};
    const Point half{0.5 * bins.columns.size() * u_.bin_size, 0.5 * bins.rows.size() * v_.bin_size};
    const Point own{u_.start + bins.columns.begin * u_.bin_size + half.x,
                    v_.start + bins.rows.begin * v_.bin_size + half.y};
    const Point middle = Place(own), reach = turn_.Reach(half);
    const double slack =
        1e-12 * (fabs(u_.start) + fabs(v_.start) + fabs(center_.x) + fabs(center_.y));
    const auto around = [slack](double place, double radius, int length) -> Range {
      const double low = place - radius - slack, high = place + radius + slack;
      if (!IsFinite(high - low)) return {0, length};
      if (high < -1 || low > length) return {0, 0};
      return {static_cast<int>(Clamp<double>(low, 0, length - 1)),
              Min(static_cast<int>(Clamp<double>(high, 0, length)) + 2, length)};
    };
    const Rectangle pixels{around(middle.y, reach.y, map_.rows.end),
                           around(middle.x, reach.x, map_.columns.end)};
    return pixels.empty() ? Rectangle{} : pixels;
  }

  // Holds every bin that reads any of `window`.
  TF_ROI_INLINE Rectangle BinsNear(const Rectangle& window) const {
    const Outline own = InOwnFrame(window);
    const auto near = [](const Division& side, int bins, double middle, double reach) {
      const Run run = Run{0, 1.0 * bins}.Near(side.start + side.bin_size / 2, side.bin_size, middle,
                                              reach + fabs(side.bin_size) / 2);
      const int first = static_cast<int>(Clamp<double>(run.first, 0, bins));
      return Range{first, first + run.size()};
    };
    return {near(v_, bins_.rows.end, own.middle.y, own.half.y),
            near(u_, bins_.columns.end, own.middle.x, own.half.x)};
  }

  // The samples of each bin. It is 0 if they are so many that a walk must search for those near a
  // window, and if there are none.
  TF_ROI_INLINE int few_samples() const {
    return searches() ? 0 : static_cast<int>(u_.samples * v_.samples);
  }

  // Only with `few_samples()`. Its places may differ from those below by rounding.
  TF_ROI_INLINE SampleLattice Lattice() const {
    return {Place(FirstOf(0, 0)),
            Step(),
            turn_.FromOwnFrame({0, gap_.y}),
            static_cast<int>(u_.samples),
            static_cast<int>(v_.samples),
            share_};
  }

  // Calls `visit(place on the map, place in bins)` for a bin's samples on the map,
  // in row-major order. It may leave out those that read none of `window`, and its time grows with
  // the window and not with the box.
  template <typename Visit>
  TF_ROI_INLINE void ForEachSample(int row, int column, const Rectangle& window,
                                   Visit&& visit) const {
    Walk(row, column, {0, v_.samples}, {0, u_.samples}, searches(), window, visit);
  }

  // Calls `visit(y, x, weight)` for a bin's pixels in `window`. A pixel may come several times.
  template <typename Visit>
  TF_ROI_INLINE void ForEachTap(int row, int column, const Rectangle& window, Visit&& visit) const {
    ForEachSample(row, column, window, [&](Point place, Point) TF_ROI_INLINE_LAMBDA {
      ForEachTapAt(place, window, visit);
    });
  }

  // Like the two above, for one of `few_samples()`.
  template <typename Visit>
  TF_ROI_INLINE void VisitSample(int row, int column, int sample, Visit&& visit) const {
    const int across = static_cast<int>(u_.samples);
    Walk(row, column, {1.0 * (sample / across), 1}, {1.0 * (sample % across), 1}, false, map_,
         visit);
  }

  template <typename Visit>
  TF_ROI_INLINE void ForEachTapOfSample(int row, int column, int sample, const Rectangle& window,
                                        Visit&& visit) const {
    VisitSample(row, column, sample, [&](Point place, Point) TF_ROI_INLINE_LAMBDA {
      ForEachTapAt(place, window, visit);
    });
  }

  // For threads that share out a bin's many samples: the lines that may read `window`, and the
  // samples of one of those that may.
  TF_ROI_INLINE Run LinesNear(int row, const Rectangle& window) const {
    const Outline own = InOwnFrame(window);
    return Run{0, v_.samples}.Near(FirstOf(row, 0).y, gap_.y, own.middle.y, own.half.y);
  }

  TF_ROI_INLINE Line LineNear(int row, int column, double line, const Rectangle& window) const {
    return PartNear(LineOf(FirstOf(row, column), line, {0, u_.samples}), window);
  }

  template <typename Visit>
  TF_ROI_INLINE void VisitOnLine(int row, int column, const Line& line, int sample,
                                 Visit&& visit) const {
    const double steps = line.samples.first + sample;
    const Point step = Step(), place{line.start.x + steps * step.x, line.start.y + steps * step.y};
    if (place.x >= -1 && place.x <= map_.columns.end && place.y >= -1 && place.y <= map_.rows.end) {
      visit(place,
            Point{column + (steps + 0.5) / u_.samples, row + (line.number + 0.5) / v_.samples});
    }
  }

  template <typename Visit>
  TF_ROI_INLINE void ForEachTapAt(Point place, const Rectangle& window, Visit&& visit) const {
    const Sample<double> y = SampleAt(place.y, map_.rows.end),
                         x = SampleAt(place.x, map_.columns.end);
    const auto corner = [&](Tap<double> down, Tap<double> across) TF_ROI_INLINE_LAMBDA {
      const double weight = down.weight * across.weight;
      if (int{weight > 0} & window.rows.Contains(down.index) &
          window.columns.Contains(across.index)) {
        visit(down.index, across.index, static_cast<Real>(weight * share_));
      }
    };
    corner(y.low, x.low), corner(y.low, x.high), corner(y.high, x.low), corner(y.high, x.high);
  }

 private:
  TF_ROI_INLINE bool searches() const {
    return u_.samples > kWorthSearching || v_.samples > kWorthSearching;
  }

  // A bin's first sample, in the box's own frame.
  TF_ROI_INLINE Point FirstOf(int row, int column) const {
    return {u_.start + column * u_.bin_size + gap_.x / 2,
            v_.start + row * v_.bin_size + gap_.y / 2};
  }

  TF_ROI_INLINE Line LineOf(Point first, double number, Run samples) const {
    return {number, Place({first.x, first.y + number * gap_.y}), samples};
  }

  // On the map, from one sample of a line to the next.
  TF_ROI_INLINE Point Step() const { return turn_.FromOwnFrame({gap_.x, 0}); }

  TF_ROI_INLINE Line PartNear(Line line, const Rectangle& window) const {
    const Outline on_map = OutlineOf(window);
    line.samples = line.samples.Near(line.start.x, Step().x, on_map.middle.x, on_map.half.x)
                       .Near(line.start.y, Step().y, on_map.middle.y, on_map.half.y);
    return line;
  }

  // Through the samples `of_line` in each of a bin's `lines`, or those that a search finds.
  template <typename Visit>
  TF_ROI_INLINE void Walk(int row, int column, Run lines, Run of_line, bool searches,
                          const Rectangle& window, Visit&& visit) const {
    const Point first = FirstOf(row, column);
    if (searches) lines = LinesNear(row, window);
    TF_ROI_NO_UNROLL
    for (int i = 0, line_count = lines.size(); i < line_count; ++i) {
      Line line = LineOf(first, lines.first + i, of_line);
      if (searches) line = PartNear(line, window);
      TF_ROI_NO_UNROLL
      for (int j = 0, count = line.samples.size(); j < count; ++j) {
        VisitOnLine(row, column, line, j, visit);
      }
    }
  }

  struct Outline {
    Point middle;
    Point half;
  };

  // Of the places from which a sample reads a pixel of `window`.
  static TF_ROI_INLINE Outline OutlineOf(const Rectangle& window) {
    const auto& [rows, columns] = window;
    return {{(columns.begin + columns.end - 1) * 0.5, (rows.begin + rows.end - 1) * 0.5},
            {(columns.size() + 1) * 0.5, (rows.size() + 1) * 0.5}};
  }

  TF_ROI_INLINE Outline InOwnFrame(const Rectangle& window) const {
    const Outline outline = OutlineOf(window);
    return {turn_.ToOwnFrame({outline.middle.x - center_.x, outline.middle.y - center_.y}),
            turn_.Reach(outline.half)};
  }

  TF_ROI_INLINE Point Place(Point own) const {
    const Point offset = turn_.FromOwnFrame(own);
    return {center_.x + offset.x, center_.y + offset.y};
  }

  Point center_;
  Rotation turn_;
  Division u_, v_;  // Along the box's width and height, from its centre.
  Point gap_;       // Between samples.
  double share_;
  Rectangle map_, bins_;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_ROTATED_GRID_H_
