// How the vector loops, which know only upright boxes, ask for the IoU of other figures.
#ifndef TF_ROI_CC_CPU_RUNTIME_FIGURE_IOU_H_
#define TF_ROI_CC_CPU_RUNTIME_FIGURE_IOU_H_

#include "cc/core/figures.h"

namespace tf_roi::cpu {

// Between two lists. It is null for upright boxes, whose IoU the loops compute themselves.
template <typename Real>
struct FigureIou {
  Real (*measure)(const FigureIou& lists, int64_t first, int64_t second) = nullptr;
  const void* firsts = nullptr;
  const void* seconds = nullptr;
  Divisor divisor = Divisor::kUnion;

  template <typename Figure>
  static FigureIou Between(const Figure* firsts, const Figure* seconds,
                           Divisor divisor = Divisor::kUnion) {
    const auto measure = [](const FigureIou& lists, int64_t first, int64_t second) {
      return IntersectionOver(lists.divisor, static_cast<const Figure*>(lists.firsts)[first],
                              static_cast<const Figure*>(lists.seconds)[second]);
    };
    return {measure, firsts, seconds, divisor};
  }

  TF_ROI_INLINE Real operator()(int64_t first, int64_t second) const {
    return measure(*this, first, second);
  }
};

}  // namespace tf_roi::cpu

#endif  // TF_ROI_CC_CPU_RUNTIME_FIGURE_IOU_H_
