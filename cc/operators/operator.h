// An operator is all that an op means, without TensorFlow: its attributes, its shapes, and the call
// to a backend. Shape functions, kernels and tests are each one adapter over all operators, which
// have:
//
//   kShapeArgument       The name of the op's first argument if that holds shapes, else null.
//   shape_inputs()       How many tensors that argument has. Each is int64, on the host, and is
//                        handed to the operator as the shape that it holds.
//   Configure(attributes)
//   Infer(input shapes, &output shapes)    Shapes may be partly unknown.
//   Run(call, backend)   After Infer has passed. The backend's type picks the device.
#ifndef TF_ROI_CC_OPERATORS_OPERATOR_H_
#define TF_ROI_CC_OPERATORS_OPERATOR_H_

#include <vector>

#include "cc/operators/attributes.h"
#include "cc/operators/shape.h"

namespace tf_roi {

struct Call {
  std::vector<Shape> shapes;  // Of the inputs.
  std::vector<void*> inputs;
  std::vector<void*> outputs;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATORS_OPERATOR_H_
