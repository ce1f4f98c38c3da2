// An input that may be left out. An op declares it as a list of at most one tensor, with an
// attribute that lists its type.
#ifndef TF_ROI_CC_OPERATOR_OPTIONAL_INPUT_H_
#define TF_ROI_CC_OPERATOR_OPTIONAL_INPUT_H_

#include <optional>
#include <string>
#include <vector>

#include "cc/core/padded_boxes.h"
#include "cc/operator/operator.h"

namespace tf_roi {

struct OptionalInput {
  std::optional<int> position;
  bool is_int64 = false;

  // `next` is the position that it has if it is given, and is then advanced.
  Status Place(const char* name, size_t count, int* next) {
    if (count > 1) return BadSignature(name, " has ", count, " tensors, but may have at most one");
    if (count == 1) position = (*next)++;
    return {};
  }

  Status PlaceIndices(const char* name, const Attributes& attributes, const char* attribute,
                      int* next) {
    std::vector<std::string> types;
    TF_ROI_RETURN_IF_ERROR(attributes.Get(attribute, &types));
    is_int64 = !types.empty() && types[0] == "int64";
    return Place(name, types.size(), next);
  }

  const void* DataIn(const Call& call) const { return position ? call.inputs[*position] : nullptr; }
  IndexArray In(const Call& call) const { return {DataIn(call), is_int64}; }

  // For counts of each image's real rows. Takes over what their shape knows of `images`.
  Status MergeCounts(const char* name, const std::vector<Shape>& inputs, int64_t* images) const {
    Shape wanted({*images});
    if (position && !wanted.Merge(inputs[*position])) {
      return BadSignature(name, " has shape ", inputs[*position],
                          ", but must have one count for each image: ", wanted);
    }
    *images = wanted[0];
    return {};
  }

  // For such counts in host memory.
  Status CheckCounts(const char* name, const Call& call, int64_t rows) const {
    if (!position) return {};
    return PaddedBoxes{nullptr, call.shapes[*position][0], rows, In(call)}.CheckCounts(name);
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATOR_OPTIONAL_INPUT_H_
