// Which loops compute a call's means. DEVELOPERS.md has what each gains.
#ifndef TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_PLAN_H_
#define TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_PLAN_H_

#include "cc/cpu/regions/region_call.h"
#include "cc/families/roi_align/settings.h"

namespace tf_roi::cpu {

template <typename T, typename Grid>
using AlignCall = RegionCall<T, Grid, AlignSettings>;

struct Plan {
  enum Loops {
    kRegisters,  // A pixel of the result at a time, and of that a block of channels in registers.
    kColumns,    // Forward: each column's rows are mixed once, for all the bins that share it.
    kMixer,      // Backward: as kRegisters, with a few whole pixels at a time in place of blocks.
    kStreamed,   // Backward: all boxes for a pixel at once, which then goes past the cache.
    kLattice,    // Forward, for rotated boxes: samples are placed a vector at a time.
    kScatter,    // Backward, for rotated boxes: each sample is added where it falls, with no table.
    kAxes,       // One axis at a time, with the vectors along rows.
  };

  Loops loops;
  const char* why;           // The name of the loops, and the reason.
  bool is_wide = false;      // Whether a pixel has more channels than the registers hold.
  int64_t pixel_values = 0;  // For `SuitsAxes`.

  // Adding whole rows is wasted on a box whose samples lie far apart.
  bool SuitsAxes(int64_t columns, int64_t taps) const {
    return columns * pixel_values <= 64 * taps;
  }
};

Plan ChoosePlan(Pass pass, const AlignProblem& problem);

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_FAMILIES_ROI_ALIGN_CPU_PLAN_H_
