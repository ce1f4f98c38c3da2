// An operator is all that an op means, without TensorFlow: its attributes, its shapes, and the call
// to a kernel. The shape function, the OpKernel, XLA and the test programs are each one adapter
// over this interface, and know no family.
#ifndef TF_ROI_CC_OPERATOR_OPERATOR_H_
#define TF_ROI_CC_OPERATOR_OPERATOR_H_

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "cc/operator/attributes.h"
#include "cc/operator/kernel.h"
#include "cc/operator/shape.h"

namespace tf_roi {

struct Call {
  std::vector<Shape> shapes;  // Of the inputs.
  std::vector<void*> inputs;
  std::vector<void*> outputs;
  std::vector<Shape> padded_shapes = {};  // Only for CheckTrueSizes.
};

// The positions of two inputs: rows, and counts that must add up to the number of those rows.
struct CountedRows {
  int rows;
  int counts;
};

class Operator {
 public:
  virtual ~Operator() = default;

  // The name of the op's first argument if that holds shapes, else null. Its tensors are int64 and
  // on the host, and each is handed to the operator as the shape that it holds.
  virtual const char* shape_argument() const { return nullptr; }

  // Whether it serves Python code on the host, and so has no kernel for a GPU or for XLA.
  virtual bool is_for_host() const { return false; }

  // Comes before everything below.
  virtual Status Configure(const Attributes& attributes) = 0;
  // How many tensors the shape argument has.
  virtual int shape_inputs() const { return shape_argument() ? 1 : 0; }
  // Checks the inputs' shapes, which may be partly unknown.
  virtual Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const = 0;
  // Only after Infer has passed.
  virtual Status Run(const Call& call, Backend backend) const = 0;

  // XLA pads an axis whose size depends on data with zeros. It refuses to for the side of a map,
  // where they would be read as pixels, and it adds padded rows to the last of their counts.
  virtual bool IsMapSide(int /*input*/, const Shape& /*shape*/, int /*axis*/) const {
    return false;
  }
  // For an input in which a zero would be a candidate. A blank is NaN, or the lowest integer.
  virtual bool PadsWithBlanks(int /*input*/) const { return false; }
  virtual std::optional<CountedRows> FindCountedRows(const std::vector<Shape>& /*inputs*/) const {
    return std::nullopt;
  }
  // Checks the counts and indices that would pass against the padded sizes. The call has the true
  // shapes, but the padded inputs, in host memory.
  virtual Status CheckTrueSizes(const Call& /*call*/) const { return {}; }
};

struct OperatorEntry {
  // Adds itself to AllOperators.
  OperatorEntry(const char* op_name, std::unique_ptr<Operator> (*maker)());

  const char* name;
  std::unique_ptr<Operator> (*make)();
};

// Sorted by name.
const std::vector<const OperatorEntry*>& AllOperators();

// Makes the operator of that name, and configures it.
Status MakeOperator(std::string_view name, const Attributes& attributes,
                    std::unique_ptr<Operator>* op);

// For a caller that has allocated the outputs itself, with `output_shapes`.
Status RunByName(std::string_view name, const Attributes& attributes, const Call& call,
                 const std::vector<Shape>& output_shapes, Backend backend);

}  // namespace tf_roi

// Says which operator an op is: TF_ROI_REGISTER_OPERATOR("TfRoi>Name", NameOperator(arguments)).
// The priority completes the list before the adapters read it, which they do while the library
// loads.
#define TF_ROI_REGISTER_OPERATOR(name, ...) TF_ROI_OPERATOR_AT(__COUNTER__, name, __VA_ARGS__)
#define TF_ROI_OPERATOR_AT(number, ...) TF_ROI_OPERATOR_ENTRY(number, __VA_ARGS__)
#define TF_ROI_OPERATOR_ENTRY(number, name, ...)                                    \
  __attribute__((init_priority(1000))) const ::tf_roi::OperatorEntry entry##number( \
      name, [] { return std::unique_ptr<::tf_roi::Operator>(new __VA_ARGS__); })

#endif  // TF_ROI_CC_OPERATOR_OPERATOR_H_
