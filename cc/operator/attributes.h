// An op's attributes, as text, so that they can come from TensorFlow, XLA or a test alike.
#ifndef TF_ROI_CC_OPERATOR_ATTRIBUTES_H_
#define TF_ROI_CC_OPERATOR_ATTRIBUTES_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cc/core/dtype.h"
#include "cc/core/status.h"
#include "cc/operator/box_formats.h"

namespace tf_roi {

// Reads one value. Types go by TensorFlow's names, and flags are 0 or 1. A float attribute has only
// 32 bits, so ops declare real numbers as strings.
Status ParseValue(const std::string& name, const std::string& text, std::string* value);
Status ParseValue(const std::string& name, const std::string& text, int64_t* value);
Status ParseValue(const std::string& name, const std::string& text, double* value);
Status ParseValue(const std::string& name, const std::string& text, bool* value);
Status ParseValue(const std::string& name, const std::string& text, Dtype* value);

class Attributes {
 public:
  // Both use the form "mode=avg;output_size=7,7;", which can hold every valid attribute.
  static Attributes FromText(std::string_view text);
  std::string ToText() const;

  void Set(const std::string& name, std::vector<std::string> values) {
    values_[name] = std::move(values);
  }

  const std::map<std::string, std::vector<std::string>>& all() const { return values_; }

  template <typename T>
  Status Get(const std::string& name, std::vector<T>* values) const {
    const auto found = values_.find(name);
    if (found == values_.end()) return BadSignature("the attribute ", name, " is missing");
    values->clear();
    for (const std::string& text : found->second) {
      T value;
      TF_ROI_RETURN_IF_ERROR(ParseValue(name, text, &value));
      values->push_back(value);
    }
    return {};
  }

  template <typename T>
  Status Get(const std::string& name, T* value) const {
    *value = {};
    std::vector<T> values;
    TF_ROI_RETURN_IF_ERROR(Get(name, &values));
    if (values.size() != 1) return BadSignature("the attribute ", name, " must have one value");
    *value = values[0];
    return {};
  }

  // For a type attribute. `type` is TensorFlow's name, such as "double".
  Status IsType(const std::string& name, const char* type, bool* is_it) const {
    std::string text;
    TF_ROI_RETURN_IF_ERROR(Get(name, &text));
    *is_it = text == type;
    return {};
  }

  // `choices` name the values of the enum, in their order.
  template <typename Enum>
  Status GetChoice(const std::string& name, std::initializer_list<const char*> choices,
                   Enum* value) const {
    std::string text, known;
    TF_ROI_RETURN_IF_ERROR(Get(name, &text));
    int number = 0;
    for (const char* choice : choices) {
      *value = static_cast<Enum>(number++);
      if (text == choice) return {};
      known += (known.empty() ? "" : ", ") + std::string(choice);
    }
    return BadSignature(name, " is '", text, "', but must be one of ", known);
  }

  Status GetInRange(const std::string& name, int64_t low, int64_t high, int64_t* value) const {
    TF_ROI_RETURN_IF_ERROR(Get(name, value));
    if (*value >= low && *value <= high) return {};
    return BadSignature(name, " is ", *value, ", but must be from ", low, " to ", high);
  }

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATOR_ATTRIBUTES_H_
