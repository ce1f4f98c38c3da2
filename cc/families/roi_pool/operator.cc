#include "cc/families/roi_pool/geometry.h"
#include "cc/operator/region_operator.h"

namespace tf_roi {
namespace {

class RoiPoolOperator : public RegionOperator {
 public:
  using RegionOperator::RegionOperator;

  Status Configure(const Attributes& attributes) override {
    TF_ROI_RETURN_IF_ERROR(
        ConfigureRegions(attributes, {/*is_maximum=*/true, /*has_argmax=*/true}));
    return RequireUpright(format(), "roi_pool");
  }

  Status Run(const Call& call, Backend backend) const override {
    return RunWith(RoiPoolSettings{}, call, backend);
  }
};

TF_ROI_REGISTER_OPERATOR("TfRoi>RoiPool", RoiPoolOperator(Pass::kForward));
TF_ROI_REGISTER_OPERATOR("TfRoi>RoiPoolWithArgmax", RoiPoolOperator(Pass::kWinners));
TF_ROI_REGISTER_OPERATOR("TfRoi>RoiPoolGrad", RoiPoolOperator(Pass::kBackward));

}  // namespace
}  // namespace tf_roi
