#include "cc/cuda/runtime/launch.h"
#include "cc/families/paste/geometry.h"
#include "cc/operator/kernel.h"

namespace tf_roi::cuda {
namespace {

constexpr int kRowsOfBlock = 32;

// The planes are already clear. A block takes a band of one plane, and a thread a column of it.
template <typename Real>
__global__ void __launch_bounds__(kItemThreads)
    PasteKernel(const __grid_constant__ PasteProblem problem, int bands) {
  const int64_t mask = blockIdx.x / bands;
  const int top = blockIdx.x % bands * kRowsOfBlock;
  const Placement<Real> at = problem.Place<Real>(mask);
  const bool gives_nan = at.kind == Placement<Real>::kBad && !problem.has_threshold;
  const Rectangle pixels = gives_nan
                               ? Rectangle{{0, problem.image_height}, {0, problem.image_width}}
                               : problem.Footprint(at);
  const Range rows = pixels.rows.Intersect({top, top + kRowsOfBlock});
  if (rows.empty()) return;
  for (int x = pixels.columns.begin + threadIdx.x; x < pixels.columns.end; x += kItemThreads) {
    const Between<Real> column = at.x[x];
    for (int y = rows.begin; y < rows.end; ++y) {
      const Between<Real> row = at.y[y];
      const Real value = gives_nan ? static_cast<Real>(NAN)
                                   : row.Blend(problem.ReadRow(mask, row.low, column),
                                               problem.ReadRow(mask, row.low + 1, column));
      const int64_t pixel = mask * problem.pixels() + int64_t{y} * problem.image_width + x;
      if (problem.has_threshold) {
        static_cast<bool*>(problem.planes)[pixel] = value >= static_cast<Real>(problem.threshold);
      } else {
        static_cast<Real*>(problem.planes)[pixel] = value;
      }
    }
  }
}

// A thread for each cell of a mask, which gathers from the pixels that read it.
template <typename Real>
__global__ void __launch_bounds__(kItemThreads)
    PasteGradientKernel(const __grid_constant__ PasteProblem problem) {
  const int64_t item = ItemIndex();
  if (item >= problem.count() * problem.cells()) return;
  const int64_t mask = item / problem.cells();
  const int row = static_cast<int>(item % problem.cells() / problem.mask_width);
  const int column = static_cast<int>(item % problem.mask_width);
  const Placement<Real> at = problem.Place<Real>(mask);
  const Real* plane = static_cast<const Real*>(problem.planes) + mask * problem.pixels();
  Real sum = 0;
  if (at.kind == Placement<Real>::kPasted) {
    const Range rows = at.y.PixelsOf({row, row + 1}), columns = at.x.PixelsOf({column, column + 1});
    for (int x = columns.begin; x < columns.end; ++x) {
      const Real weight = at.x[x].WeightOf(column);
      for (int y = rows.begin; weight != 0 && y < rows.end; ++y) {
        const Real both = weight * at.y[y].WeightOf(row);
        if (both != 0) sum += both * plane[int64_t{y} * problem.image_width + x];
      }
    }
  }
  static_cast<Real*>(problem.masks)[item] = sum;
}

template <typename Real>
Status Paste(Pass pass, const PasteProblem& problem, const Context& context) {
  if (pass == Pass::kBackward) {
    return LaunchItems(context, PasteGradientKernel<Real>, problem.count() * problem.cells(),
                       problem);
  }
  const int64_t pixels = problem.count() * problem.pixels();
  if (pixels == 0) return {};
  const int bands = CeilDiv(problem.image_height, kRowsOfBlock);
  TF_ROI_RETURN_IF_ERROR(
      Clear(context, problem.planes, pixels * (problem.has_threshold ? 1 : sizeof(Real))));
  return Launch(context, PasteKernel<Real>, problem.count() * bands, kItemThreads, problem, bands);
}

Status Run(Pass pass, const PasteProblem& problem, const Context& context) {
  return (problem.is_float64 ? Paste<double> : Paste<float>)(pass, problem, context);
}

const bool registered = RegisterKernel(Run);

}  // namespace
}  // namespace tf_roi::cuda
