// Reads and checks the ops' attributes, for shape functions and kernels alike. A `Context` is
// anything with GetAttr.
#ifndef TF_ROI_CC_OPS_ATTRIBUTES_H_
#define TF_ROI_CC_OPS_ATTRIBUTES_H_

#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/numbers.h"
#include "tensorflow/core/framework/types.h"
#include "tensorflow/core/platform/errors.h"

#include "cc/core/region_signature.h"
#include "cc/ops/region_inputs.h"
#include "cc/ops/status.h"

namespace tf_roi {

// Attributes of type float have 32 bits, too few for float64 features, so numbers travel as text.
template <typename Context>
absl::Status ReadDoubles(const Context& context, const char* name, std::vector<double>* values) {
  std::vector<std::string> texts;
  TF_RETURN_IF_ERROR(context.GetAttr(name, &texts));
  for (const std::string& text : texts) {
    if (absl::SimpleAtod(text, &values->emplace_back())) continue;
    return BadSignature(name, " holds '", text, "', which is no number");
  }
  return absl::OkStatus();
}

template <typename Context>
absl::Status ReadRegionSettings(const Context& context, RegionSettings* settings) {
  std::string box_format;
  TF_RETURN_IF_ERROR(context.GetAttr("box_format", &box_format));
  TF_RETURN_IF_ERROR(ToTensorFlow(ParseBoxFormat(box_format, &settings->format)));
  TF_RETURN_IF_ERROR(context.GetAttr("output_size", &settings->output_size));
  TF_RETURN_IF_ERROR(context.GetAttr("channels_first", &settings->channels_first));
  TF_RETURN_IF_ERROR(ReadDoubles(context, "scales", &settings->scales));
  TF_RETURN_IF_ERROR(ReadDoubles(context, "min_areas", &settings->min_areas));
  return ToTensorFlow(CheckRegionSettings(*settings));
}

template <typename Context>
absl::Status ReadRegionInputs(const Context& context, Pass pass, RegionInputs* inputs) {
  tensorflow::DataType features, boxes;
  TF_RETURN_IF_ERROR(context.GetAttr("T", &features));
  TF_RETURN_IF_ERROR(context.GetAttr("Tboxes", &boxes));
  if ((features == tensorflow::DT_DOUBLE) != (boxes == tensorflow::DT_DOUBLE)) {
    return BadSignature("boxes must be float64 for float64 features, and float32 for all others");
  }
  TF_RETURN_IF_ERROR(context.GetAttr("num_levels", &inputs->num_levels));
  int next = inputs->num_levels;
  inputs->boxes = next++;
  const auto place = [&next](const char* name, size_t count, std::optional<int>* position) {
    if (count > 1) return BadSignature(name, " has ", count, " tensors, but may have at most one");
    if (count == 1) *position = next++;
    return absl::OkStatus();
  };
  for (const auto& [name, attribute, position] :
       {std::tuple{"box_indices", "Tindices", &inputs->box_indices},
        std::tuple{"boxes_per_image", "Tcounts", &inputs->boxes_per_image},
        std::tuple{"levels", "Tlevels", &inputs->levels}}) {
    std::vector<tensorflow::DataType> types;
    TF_RETURN_IF_ERROR(context.GetAttr(attribute, &types));
    TF_RETURN_IF_ERROR(place(name, types.size(), position));
  }
  int num_winners;
  TF_RETURN_IF_ERROR(context.GetAttr("num_winners", &num_winners));
  TF_RETURN_IF_ERROR(place("winners", num_winners, &inputs->winners));
  if (pass == Pass::kBackward) inputs->crops_gradient = next;
  return absl::OkStatus();
}

// Winners belong to a maximum: its gradient needs them, and the op that finds them takes none.
template <typename Context>
absl::Status CheckWinners(const Context& context, Pass pass, bool is_maximum) {
  int given;
  TF_RETURN_IF_ERROR(context.GetAttr("num_winners", &given));
  if (!is_maximum && (given || pass == Pass::kWinners)) return BadSignature("a mean has no winners");
  if (given && pass == Pass::kWinners) return BadSignature("this op finds winners, and takes none");
  if (is_maximum && !given && pass == Pass::kBackward) {
    return BadSignature("the gradient of a maximum needs winners");
  }
  return absl::OkStatus();
}

template <typename Context>
absl::Status ReadSettings(const Context& context, Pass pass, AlignSettings* settings) {
  int64_t sampling_ratio;
  bool aligned;
  std::string mode;
  TF_RETURN_IF_ERROR(context.GetAttr("sampling_ratio", &sampling_ratio));
  TF_RETURN_IF_ERROR(context.GetAttr("aligned", &aligned));
  TF_RETURN_IF_ERROR(context.GetAttr("mode", &mode));
  TF_RETURN_IF_ERROR(ToTensorFlow(ParseAlignSettings(sampling_ratio, aligned, mode, settings)));
  return CheckWinners(context, pass, settings->mode != AlignMode::kAverage);
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPS_ATTRIBUTES_H_
