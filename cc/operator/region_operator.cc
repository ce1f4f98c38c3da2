#include "cc/operator/region_operator.h"

#include "cc/operator/map_shape.h"

namespace tf_roi {
namespace {

template <typename Real>
Status CheckImages(const BoxList& boxes) {
  for (int64_t row = 0, image; row < boxes.count; ++row) {
    if (FindImage<Real>(boxes, row, &image) == Verdict::kBadImage)
      return BadImage<Real>(boxes, row);
  }
  return {};
}

}  // namespace

Status RegionOperator::ConfigureRegions(const Attributes& attributes, RegionFamily family) {
  static_cast<RegionFamily&>(settings_) = family;
  TF_ROI_RETURN_IF_ERROR(attributes.Get("box_format", &settings_.format));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("output_size", &settings_.output_size));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("channels_first", &settings_.channels_first));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("scales", &settings_.scales));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("min_areas", &settings_.min_areas));
  TF_ROI_RETURN_IF_ERROR(CheckRegionSettings(settings_));

  Dtype box_type;
  TF_ROI_RETURN_IF_ERROR(attributes.Get("T", &dtype_));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("Tboxes", &box_type));
  if ((dtype_ == Dtype::kFloat64) != (box_type == Dtype::kFloat64)) {
    return BadSignature("boxes must be float64 for float64 features, and float32 for all others");
  }
  TF_ROI_RETURN_IF_ERROR(PlaceInputs(attributes));
  num_outputs_ =
      pass_ == Pass::kBackward ? num_levels_ : 1 + (pass_ == Pass::kWinners && family.has_argmax);
  return CheckWinners(family.is_maximum);
}

Status RegionOperator::PlaceInputs(const Attributes& attributes) {
  int64_t num_levels, num_winners;
  TF_ROI_RETURN_IF_ERROR(attributes.Get("num_levels", &num_levels));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("num_winners", &num_winners));
  num_levels_ = static_cast<int>(num_levels);
  int next = num_levels_ + 1;
  TF_ROI_RETURN_IF_ERROR(box_indices_.PlaceIndices("box_indices", attributes, "Tindices", &next));
  TF_ROI_RETURN_IF_ERROR(
      boxes_per_image_.PlaceIndices("boxes_per_image", attributes, "Tcounts", &next));
  TF_ROI_RETURN_IF_ERROR(levels_.PlaceIndices("levels", attributes, "Tlevels", &next));
  TF_ROI_RETURN_IF_ERROR(winners_.Place("winners", num_winners, &next));
  if (pass_ == Pass::kBackward || pass_ == Pass::kPositions) crops_gradient_ = next;
  return {};
}

// Winners belong to a maximum: its gradient needs them, and the op that finds them takes none.
Status RegionOperator::CheckWinners(bool is_maximum) const {
  if (!is_maximum && (winners_.position || pass_ == Pass::kWinners))
    return BadSignature("a mean has no winners");
  if (winners_.position && pass_ == Pass::kWinners)
    return BadSignature("this op finds winners, and takes none");
  if (is_maximum && !winners_.position && crops_gradient_) {
    return BadSignature("the gradient of a maximum needs winners");
  }
  return {};
}

RegionShapes RegionOperator::NameShapes(const std::vector<Shape>& inputs) const {
  const auto at = [&inputs](std::optional<int> position) {
    return position ? std::optional(inputs[*position]) : std::nullopt;
  };
  return {{inputs.begin(), inputs.begin() + num_levels_},
          inputs[num_levels_],
          at(box_indices_.position),
          at(boxes_per_image_.position),
          at(levels_.position),
          at(winners_.position),
          at(crops_gradient_)};
}

Status RegionOperator::Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const {
  const RegionShapes shapes = NameShapes(inputs);
  RegionSignature signature;
  TF_ROI_RETURN_IF_ERROR(CheckRegionShapes(settings_, shapes, &signature));
  *outputs =
      pass_ == Pass::kBackward ? shapes.features : std::vector(num_outputs_, signature.crops);
  if (pass_ == Pass::kPositions) *outputs = {shapes.boxes};
  return {};
}

bool RegionOperator::IsMapSide(int, const Shape& shape, int axis) const {
  return IsSpatial(shape, axis, settings_.channels_first, settings_.format.axes());
}

std::optional<CountedRows> RegionOperator::FindCountedRows(const std::vector<Shape>& inputs) const {
  if (!boxes_per_image_.position || inputs[num_levels_].rank() != 2) return std::nullopt;
  return CountedRows{num_levels_, *boxes_per_image_.position};
}

Status RegionOperator::CheckTrueSizes(const Call& call) const {
  RegionProblem problem;
  std::vector<Level> levels;
  TF_ROI_RETURN_IF_ERROR(Describe(call, &problem, &levels));
  const BoxList& boxes = problem.boxes;
  if (boxes.batching == Batching::kPadded) {
    return boxes_per_image_.CheckCounts("boxes_per_image", call, call.shapes[num_levels_][1]);
  }
  if (boxes.batching == Batching::kCounts) return {};  // The kernel checks their sum.
  return dtype_ == Dtype::kFloat64 ? CheckImages<double>(boxes) : CheckImages<float>(boxes);
}

Status RegionOperator::Describe(const Call& call, RegionProblem* problem,
                                std::vector<Level>* levels) const {
  const RegionShapes shapes = NameShapes(call.shapes);
  RegionSignature signature;
  TF_ROI_RETURN_IF_ERROR(CheckRegionShapes(settings_, shapes, &signature));
  *problem = DescribeRegionProblem(dtype_, settings_, shapes, signature, levels);
  for (int i = 0; i < num_levels_; ++i) {
    (*levels)[i].data = pass_ == Pass::kBackward ? call.outputs[i] : call.inputs[i];
  }
  problem->boxes.coordinates = call.inputs[num_levels_];
  problem->boxes.batch = (box_indices_.position ? box_indices_ : boxes_per_image_).In(call);
  problem->boxes.levels = levels_.In(call);
  if (winners_.position) problem->winners = call.inputs[*winners_.position];
  if (pass_ == Pass::kWinners) problem->winners = call.outputs.back();
  if (pass_ == Pass::kPositions) problem->boxes_gradient = call.outputs[0];
  if (crops_gradient_) {
    problem->crops = call.inputs[*crops_gradient_];
  } else if (pass_ == Pass::kForward || num_outputs_ == 2) {
    problem->crops = call.outputs[0];
  }
  return {};
}

}  // namespace tf_roi
