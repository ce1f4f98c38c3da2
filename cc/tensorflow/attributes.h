// Turns a node's attributes into the operators' form.
#ifndef TF_ROI_CC_TENSORFLOW_ATTRIBUTES_H_
#define TF_ROI_CC_TENSORFLOW_ATTRIBUTES_H_

#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "tensorflow/core/framework/attr_value.pb.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/framework/types.h"

#include "cc/operator/attributes.h"

namespace tf_roi {

// With every digit, so that reading it gives the same float.
inline std::string ToText(float number) { return absl::StrFormat("%.17g", number); }

inline std::vector<std::string> ToTexts(const tensorflow::AttrValue& value) {
  using tensorflow::AttrValue;
  if (value.value_case() == AttrValue::kS) return {value.s()};
  if (value.value_case() == AttrValue::kI) return {std::to_string(value.i())};
  if (value.value_case() == AttrValue::kF) return {ToText(value.f())};
  if (value.value_case() == AttrValue::kB) return {value.b() ? "1" : "0"};
  if (value.value_case() == AttrValue::kType) return {tensorflow::DataTypeString(value.type())};
  const AttrValue::ListValue& list = value.list();
  std::vector<std::string> texts(list.s().begin(), list.s().end());
  for (const int64_t number : list.i()) texts.push_back(std::to_string(number));
  for (const float number : list.f()) texts.push_back(ToText(number));
  for (const int type : list.type()) {
    texts.push_back(tensorflow::DataTypeString(static_cast<tensorflow::DataType>(type)));
  }
  return texts;
}

inline Attributes ToAttributes(tensorflow::AttrSlice node) {
  Attributes attributes;
  for (const auto& [name, value] : node) {
    // Names with an underscore in front are TensorFlow's own notes.
    if (name.rfind('_', 0) != 0) attributes.Set(name, ToTexts(value));
  }
  return attributes;
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_TENSORFLOW_ATTRIBUTES_H_
