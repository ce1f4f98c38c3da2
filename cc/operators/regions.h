// The operator of every region op. A backward one takes the shapes of the maps first and the crops'
// gradient last, and gives one output for each map. The others give crops, winners, both, or
// the boxes' gradient.
#ifndef TF_ROI_CC_OPERATORS_REGIONS_H_
#define TF_ROI_CC_OPERATORS_REGIONS_H_

#include <optional>
#include <vector>

#include "cc/operators/operator.h"
#include "cc/operators/region_signature.h"

namespace tf_roi {

// The part that does not depend on what a bin computes.
class RegionArguments {
 public:
  int shape_inputs() const { return pass_ == Pass::kBackward ? num_levels_ : 0; }
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const;

 protected:
  Status Configure(const Attributes& attributes, Pass pass, RegionFamily family);
  // The problem points into `levels`.
  Status Describe(const Call& call, RegionProblem* problem, std::vector<Level>* levels) const;

 private:
  struct IndexInput {
    std::optional<int> position;
    bool is_int64 = false;

    IndexArray In(const Call& call) const {
      return {position ? call.inputs[*position] : nullptr, is_int64};
    }
  };

  Status PlaceInputs(const Attributes& attributes);
  Status CheckWinners(bool is_maximum) const;
  RegionShapes NameShapes(const std::vector<Shape>& inputs) const;

  Pass pass_;
  Dtype dtype_;
  RegionSettings settings_;
  int num_outputs_;
  // The maps, or their shapes, are the first inputs, and the boxes follow.
  int num_levels_;
  IndexInput box_indices_;
  IndexInput boxes_per_image_;
  IndexInput levels_;
  std::optional<int> winners_;
  std::optional<int> crops_gradient_;
};

// `Settings` picks the family, among the overloads of ReadSettings and of the backends' RunRegions.
template <typename Settings, Pass kPass>
class RegionOperator : public RegionArguments {
 public:
  static constexpr const char* kShapeArgument =
      kPass == Pass::kBackward ? "feature_shapes" : nullptr;

  Status Configure(const Attributes& attributes) {
    TF_ROI_RETURN_IF_ERROR(ReadSettings(attributes, &settings_));
    return RegionArguments::Configure(attributes, kPass, settings_.family());
  }

  template <typename Backend>
  Status Run(const Call& call, const Backend& backend) const {
    RegionProblem problem;
    std::vector<Level> levels;
    TF_ROI_RETURN_IF_ERROR(Describe(call, &problem, &levels));
    return RunRegions(kPass, problem, settings_, backend);
  }

 private:
  Settings settings_;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATORS_REGIONS_H_
