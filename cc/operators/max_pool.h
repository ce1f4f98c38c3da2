// The operators of max pooling and unpooling.
#ifndef TF_ROI_CC_OPERATORS_MAX_POOL_H_
#define TF_ROI_CC_OPERATORS_MAX_POOL_H_

#include <vector>

#include "cc/core/max_pool.h"
#include "cc/operators/map_shape.h"
#include "cc/operators/operator.h"

namespace tf_roi {

// The attributes that say how maps, values and indices are stored.
struct IndexedLayout {
  Dtype dtype;
  bool int64_indices;
  bool channels_first;

  Status Configure(const Attributes& attributes);
  IndexedMaps Describe(const MapShape& maps, const Shape& values) const;
};

// kWinners: (maps) to (values, indices). kForward: (maps, indices) to values. kBackward: (the maps'
// shape, values, indices) to maps.
class PoolArguments {
 public:
  int shape_inputs() const { return pass_ == Pass::kBackward; }
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const;

 protected:
  Status Configure(const Attributes& attributes, Pass pass);
  PoolProblem Describe(const Call& call) const;

 private:
  // `axis` is 0 for rows and 1 for columns. The count is negative if not even one window fits.
  PoolAxis PlaceWindows(int axis, int64_t length) const;

  Pass pass_;
  IndexedLayout layout_;
  std::vector<int64_t> size_;
  std::vector<int64_t> strides_;
  std::vector<int64_t> padding_;  // Empty for "same".
  bool ceil_mode_;
};

template <Pass kPass>
class PoolOperator : public PoolArguments {
 public:
  static constexpr const char* kShapeArgument = kPass == Pass::kBackward ? "input_shape" : nullptr;

  Status Configure(const Attributes& attributes) {
    return PoolArguments::Configure(attributes, kPass);
  }

  template <typename Backend>
  Status Run(const Call& call, const Backend& backend) const {
    return RunMaxPool(kPass, Describe(call), backend);
  }
};

// (output size, values, indices) to maps.
class UnpoolOperator {
 public:
  static constexpr const char* kShapeArgument = "output_size";

  int shape_inputs() const { return 1; }
  Status Configure(const Attributes& attributes) { return layout_.Configure(attributes); }
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const;

  template <typename Backend>
  Status Run(const Call& call, const Backend& backend) const {
    return RunMaxUnpool(Pass::kForward, Describe(call), backend);
  }

 private:
  IndexedMaps Describe(const Call& call) const;

  IndexedLayout layout_;
};

// (maps, indices) to values.
class UnpoolGradientOperator {
 public:
  static constexpr const char* kShapeArgument = nullptr;

  int shape_inputs() const { return 0; }
  Status Configure(const Attributes& attributes) { return layout_.Configure(attributes); }
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const;

  template <typename Backend>
  Status Run(const Call& call, const Backend& backend) const {
    return RunMaxUnpool(Pass::kBackward, Describe(call), backend);
  }

 private:
  IndexedMaps Describe(const Call& call) const;

  IndexedLayout layout_;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_OPERATORS_MAX_POOL_H_
