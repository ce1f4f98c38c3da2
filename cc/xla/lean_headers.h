// Includes TensorFlow's XlaOpKernel without the rest of its compiler, which that header pulls in
// for a few pointers. Parsing it all would be a third of the whole build.
//
// Defining a header's include guard skips it. If TensorFlow renames one, the build only gets slower
// or fails to compile. Include this file before any other of TensorFlow's.
#ifndef TF_ROI_CC_XLA_LEAN_HEADERS_H_
#define TF_ROI_CC_XLA_LEAN_HEADERS_H_

#define TENSORFLOW_COMPILER_TF2XLA_XLA_COMPILER_H_
#define TENSORFLOW_COMPILER_TF2XLA_XLA_CONTEXT_H_
#define TENSORFLOW_COMPILER_TF2XLA_XLA_EXPRESSION_H_
#define XLA_HLO_EVALUATOR_HLO_EVALUATOR_H_

namespace tensorflow {
class XlaCompiler;
class XlaContext;
class XlaExpression;
}  // namespace tensorflow

namespace xla {
// The real one lies inside the last member of XlaOpKernelContext. TensorFlow makes that object, and
// we only call its methods, so its size is never used here. If that member moved to the front,
// every test in test_xla.py would fail.
class HloEvaluator {};
}  // namespace xla

#include "tensorflow/compiler/tf2xla/xla_op_kernel.h"

#endif  // TF_ROI_CC_XLA_LEAN_HEADERS_H_
