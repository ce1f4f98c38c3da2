// The operators of box coding: (boxes or deltas, anchors, an optional variance) to one result.
#ifndef TF_ROI_CC_OPERATORS_BOX_CODER_H_
#define TF_ROI_CC_OPERATORS_BOX_CODER_H_

#include <vector>

#include "cc/core/box_coder.h"
#include "cc/operators/operator.h"

namespace tf_roi {

class CoderArguments {
 public:
  static constexpr const char* kShapeArgument = nullptr;

  int shape_inputs() const { return 0; }
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const;

  template <typename Backend>
  Status Run(const Call& call, const Backend& backend) const {
    CoderProblem problem{};
    TF_ROI_RETURN_IF_ERROR(Describe(call, &problem));
    return RunBoxCoder(problem, backend);
  }

 protected:
  Status Configure(const Attributes& attributes, bool decodes);

 private:
  const char* Name(int input) const;
  // The inputs' shapes with the dimensions of 1 that make pairwise coding a broadcast.
  std::vector<Shape> Paired(const std::vector<Shape>& inputs) const;
  Status Describe(const Call& call, CoderProblem* problem) const;

  Dtype dtype_;
  BoxCoder<double> settings_;
  bool pairwise_;
};

template <bool kDecodes>
class CoderOperator : public CoderArguments {
 public:
  Status Configure(const Attributes& attributes) {
    return CoderArguments::Configure(attributes, kDecodes);
  }
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATORS_BOX_CODER_H_
