// The operator of every region op. A backward one takes the shapes of the maps first and the crops'
// gradient last, and gives one output for each map. The others give crops, winners, both, or
// the boxes' gradient.
#ifndef TF_ROI_CC_OPERATOR_REGION_OPERATOR_H_
#define TF_ROI_CC_OPERATOR_REGION_OPERATOR_H_

#include <optional>
#include <vector>

#include "cc/operator/operator.h"
#include "cc/operator/optional_input.h"
#include "cc/operator/region_signature.h"

namespace tf_roi {

// The part that does not depend on what a bin computes. A family adds Configure and Run.
class RegionOperator : public Operator {
 public:
  explicit RegionOperator(Pass pass) : pass_(pass) {}

  const char* shape_argument() const final {
    return pass_ == Pass::kBackward ? "feature_shapes" : nullptr;
  }
  int shape_inputs() const final { return pass_ == Pass::kBackward ? num_levels_ : 0; }
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const final;
  bool IsMapSide(int input, const Shape& shape, int axis) const final;
  std::optional<CountedRows> FindCountedRows(const std::vector<Shape>& inputs) const final;
  Status CheckTrueSizes(const Call& call) const final;

 protected:
  BoxFormat format() const { return settings_.format; }

  Status ConfigureRegions(const Attributes& attributes, RegionFamily family);

  template <typename Settings>
  Status RunWith(const Settings& settings, const Call& call, Backend backend) const {
    RegionsWith<Settings> problem{{}, settings};
    std::vector<Level> levels;
    TF_ROI_RETURN_IF_ERROR(Describe(call, &problem, &levels));
    return RunKernel(pass_, problem, backend);
  }

 private:
  Status PlaceInputs(const Attributes& attributes);
  Status CheckWinners(bool is_maximum) const;
  RegionShapes NameShapes(const std::vector<Shape>& inputs) const;
  // The problem points into `levels`.
  Status Describe(const Call& call, RegionProblem* problem, std::vector<Level>* levels) const;

  const Pass pass_;
  Dtype dtype_;
  RegionSettings settings_;
  int num_outputs_;
  // The maps, or their shapes, are the first inputs, and the boxes follow.
  int num_levels_;
  OptionalInput box_indices_;
  OptionalInput boxes_per_image_;
  OptionalInput levels_;
  OptionalInput winners_;
  std::optional<int> crops_gradient_;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATOR_REGION_OPERATOR_H_
