// RoIPool's operators.
#ifndef TF_ROI_CC_OPERATORS_ROI_POOL_H_
#define TF_ROI_CC_OPERATORS_ROI_POOL_H_

#include "cc/core/roi_pool.h"
#include "cc/operators/regions.h"

namespace tf_roi {

inline Status ReadSettings(const Attributes&, RoiPoolSettings*) { return {}; }

template <Pass kPass>
using RoiPoolOperator = RegionOperator<RoiPoolSettings, kPass>;

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATORS_ROI_POOL_H_
