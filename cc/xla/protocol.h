// How a compiled program names an op to the handlers. The one custom call has two string
// attributes: `op`, and `attributes` as text. An input that holds a shape is no operand, but a list
// in that text.
#ifndef TF_ROI_CC_XLA_PROTOCOL_H_
#define TF_ROI_CC_XLA_PROTOCOL_H_

#include <string>

namespace tf_roi {

constexpr char kCustomCallTarget[] = "tf_roi";

// Lists the input and the axis of each dimension that depends on data. If it is there, a last
// operand has their true sizes.
constexpr char kDynamicDimsKey[] = "dynamic_dims";

inline std::string ShapeInputKey(int input) { return "input_" + std::to_string(input); }

}  // namespace tf_roi

#endif  // TF_ROI_CC_XLA_PROTOCOL_H_
