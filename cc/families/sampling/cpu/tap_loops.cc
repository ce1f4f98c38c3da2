#include "cc/families/sampling/cpu/tap_loops.h"

#include "cc/cpu/simd/lanes.h"

namespace tf_roi::cpu {
namespace {

template <typename Real>
constexpr auto kAllLanes = std::make_integer_sequence<int, kFullLanes<Real>>();

template <typename Real>
TF_ROI_INLINE Position<Full<Real>> LoadPoints(const Real* from, int axes) {
  if (axes == 2) {
    const Full<Real> a = LoadFull(from), b = LoadFull(from + kFullLanes<Real>);
    return {Alternate<0>(a, b, kAllLanes<Real>), Alternate<1>(a, b, kAllLanes<Real>), Full<Real>{}};
  }
  Position<Full<Real>> points{};
  for (int lane = 0; lane < kFullLanes<Real>; ++lane, from += 3) {
    points.x[lane] = from[0], points.y[lane] = from[1], points.z[lane] = from[2];
  }
  return points;
}

template <typename Real>
TF_ROI_INLINE void StorePoints(Position<Full<Real>> points, Real* to, int axes) {
  constexpr int kLanes = kFullLanes<Real>;
  if (axes == 2) {
    StoreBits(Interleave<0>(points.x, points.y, kAllLanes<Real>), to);
    return StoreBits(Interleave<kLanes / 2>(points.x, points.y, kAllLanes<Real>), to + kLanes);
  }
  for (int lane = 0; lane < kLanes; ++lane, to += 3) {
    to[0] = points.x[lane], to[1] = points.y[lane], to[2] = points.z[lane];
  }
}

// One vector of a run's points.
template <typename Real, typename Stencil>
struct PointVector {
  const PointRun<Real>& run;
  Stencil stencil;
  int64_t first;

  TF_ROI_INLINE Full<Real> weights() const {
    return run.weights ? LoadFull(run.weights + first) : Splat<Real>(1);
  }

  // Calls `visit(tap, its place in the lines)`.
  template <typename Visit>
  TF_ROI_INLINE void ForEachTap(Visit&& visit) const {
    const auto load = [&](const PixelFor<Real>* from) TF_ROI_INLINE_LAMBDA {
      return LoadBits<FullIndices<Real>>(from + first);
    };
    const Extent<FullIndices<Real>> maps{load(run.maps.width), load(run.maps.height),
                                         load(run.maps.depth), load(run.maps.first_pixel)};
    int64_t place = first;
    tf_roi::ForEachTap<Real>(stencil, run.rule,
                             LoadPoints(run.points + first * stencil.axes, stencil.axes), maps,
                             [&](const auto& tap) TF_ROI_INLINE_LAMBDA {
                               visit(tap, place);
                               place += run.pitch;
                             });
  }
};

template <typename Real, typename Visit>
TF_ROI_INLINE void ForEachVector(const PointRun<Real>& given, Visit&& visit) {
  const PointRun<Real> run = given;  // A copy, which no store can change.
  const auto visit_all = [&](auto stencil) TF_ROI_INLINE_LAMBDA {
    for (int64_t first = 0; first < run.count; first += kFullLanes<Real>) {
      visit(PointVector<Real, decltype(stencil)>{run, stencil, first});
    }
  };
  run.rule.stencil.is_bilinear() ? visit_all(Bilinear{}) : visit_all(run.rule.stencil);
}

template <typename Real>
void List(const PointRun<Real>& run, int stand_in, TapLines<Real>* lines) {
  PixelFor<Real>* const pixels = lines->pixels;
  Real* const factors = lines->factors;
  FullIndices<Real> last = FullIndices<Real>{} - 1;
  ForEachVector(run, [&](const auto& points) TF_ROI_INLINE_LAMBDA {
    const Full<Real> weights = points.weights();
    points.ForEachTap([&](const auto& tap, int64_t place) TF_ROI_INLINE_LAMBDA {
      const FullIndices<Real> pixel = tap.is_outside ? stand_in : tap.pixel;
      const Full<Real> factor = tap.weight * weights;
      StoreBits(pixel, pixels + place);
      StoreBits(tap.is_outside ? factor * 0 : factor, factors + place);
      last = Max(last, pixel);
    });
  });
  lines->last_pixel = static_cast<int>(LargestLane<PixelFor<Real>, kFullLanes<Real>>(last));
}

template <typename Real>
void Differentiate(const PointRun<Real>& run, const TapLines<Real>& lines, Real* points_gradient,
                   Real* weights_gradient) {
  const Real* const products = lines.factors;
  ForEachVector(run, [=](const auto& points) TF_ROI_INLINE_LAMBDA {
    PointSlopes<Full<Real>> slopes;
    points.ForEachTap([&](const auto& tap, int64_t place) TF_ROI_INLINE_LAMBDA {
      slopes.Add(tap, tap.is_outside ? 0 : LoadFull(products + place));
    });
    const int axes = points.stencil.axes;
    StorePoints(slopes.OfPoint(points.weights()), points_gradient + points.first * axes, axes);
    StoreBits(slopes.of_weight(), weights_gradient + points.first);
  });
}

}  // namespace

template <typename Real>
template <Isa>
TapLoops<Real> TapLoops<Real>::For() {
  return {List<Real>, Differentiate<Real>};
}

TF_ROI_INSTANTIATE_REAL_LOOPS(TapLoops);

}  // namespace tf_roi::cpu
