// The shape function of every op, which asks the operator of that name.
#ifndef TF_ROI_CC_TENSORFLOW_SHAPE_FUNCTION_H_
#define TF_ROI_CC_TENSORFLOW_SHAPE_FUNCTION_H_

#include "tensorflow/core/framework/op.h"

#define TF_ROI_REGISTER_OP(name) REGISTER_OP(name).SetShapeFn(::tf_roi::ShapeFunction(name))

namespace tf_roi {

tensorflow::OpShapeInferenceFn ShapeFunction(const char* op_name);

}  // namespace tf_roi

#endif  // TF_ROI_CC_TENSORFLOW_SHAPE_FUNCTION_H_
