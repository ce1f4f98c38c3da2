// The names of the box formats, and the errors that involve them.
#ifndef TF_ROI_CC_OPERATOR_BOX_FORMATS_H_
#define TF_ROI_CC_OPERATOR_BOX_FORMATS_H_

#include <string>

#include "cc/core/box_format.h"
#include "cc/core/status.h"
#include "cc/operator/shape.h"

namespace tf_roi {

Status ParseValue(const std::string& name, const std::string& text, BoxFormat* value);

// To follow an error about a shape. Empty unless its last dimension suits another kind of box.
std::string AdviseOnColumns(BoxFormat format, const Shape& boxes);

// For an operator that takes no other kind.
Status RequireUpright(BoxFormat format, const char* function);

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATOR_BOX_FORMATS_H_
