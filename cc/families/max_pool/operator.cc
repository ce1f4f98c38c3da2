#include <algorithm>
#include <functional>
#include <vector>

#include "cc/families/max_pool/geometry.h"
#include "cc/operator/map_shape.h"
#include "cc/operator/operator.h"

namespace tf_roi {
namespace {

Status CheckAxes(const char* name, int64_t axes) {
  if (axes >= 1 && axes <= 3) return {};
  return BadSignature(name, " has ", axes, " sides, but must have 1, 2 or 3");
}

Status ReadSides(const Attributes& attributes, const char* name, size_t axes, int low,
                 std::vector<int64_t>* sides) {
  TF_ROI_RETURN_IF_ERROR(attributes.Get(name, sides));
  if (sides->size() != axes)
    return BadSignature(name, " has ", sides->size(), " numbers, but must have ", axes);
  for (const int64_t number : *sides) {
    if (number >= low && number <= kMaxMapSide) continue;
    return BadSignature(name, " holds ", number, ", but must be from ", low, " to ", kMaxMapSide);
  }
  return {};
}

Status MergeInto(Shape* wanted, const char* name, const Shape& shape) {
  if (wanted->Merge(shape)) return {};
  return BadSignature(name, " has shape ", shape, ", but must have shape ", *wanted);
}

// What these ops share: how their maps, values and indices are stored.
class IndexedOperator : public Operator {
 public:
  Status Configure(const Attributes& attributes) override {
    std::string index_type;
    TF_ROI_RETURN_IF_ERROR(attributes.Get("Tindex", &index_type));
    int64_indices_ = index_type == "int64";
    TF_ROI_RETURN_IF_ERROR(attributes.Get("T", &dtype_));
    return attributes.Get("channels_first", &channels_first_);
  }

  bool IsMapSide(int, const Shape& shape, int axis) const override {
    return IsSpatial(shape, axis, channels_first_, shape.rank() - 2);
  }

 protected:
  // With every data pointer still to be set.
  IndexedMaps Describe(const MapShape& maps, const Shape& values) const {
    IndexedMaps tensors;
    tensors.axes = static_cast<int>(maps.sides.size());
    const MapShape pooled = MapShape::Of(values, channels_first_, tensors.axes);
    tensors.depth = maps.depth();
    tensors.pooled_depth = pooled.depth();
    tensors.dtype = dtype_;
    tensors.images = pooled.images;
    tensors.channels = pooled.channels;
    tensors.rows = maps.rows();
    tensors.width = maps.width();
    tensors.pooled_rows = pooled.rows();
    tensors.pooled_width = pooled.width();
    tensors.channels_first = channels_first_;
    tensors.indices.is_int64 = int64_indices_;
    return tensors;
  }

  bool channels_first_;

 private:
  Dtype dtype_;
  bool int64_indices_;
};

// kWinners: (maps) to (values, indices). kForward: (maps, indices) to values. kBackward: (the maps'
// shape, values, indices) to maps.
class PoolOperator : public IndexedOperator {
 public:
  explicit PoolOperator(Pass pass) : pass_(pass) {}

  const char* shape_argument() const override {
    return pass_ == Pass::kBackward ? "input_shape" : nullptr;
  }
  Status Configure(const Attributes& attributes) override;
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override;
  Status Run(const Call& call, Backend backend) const override;

 private:
  int axes() const { return static_cast<int>(size_.size()); }
  // The count is negative if not even one window fits.
  PoolAxis PlaceWindows(int axis, int64_t length) const;

  const Pass pass_;
  std::vector<int64_t> size_;
  std::vector<int64_t> strides_;
  std::vector<int64_t> padding_;  // Empty for "same".
  bool ceil_mode_;
};

Status PoolOperator::Configure(const Attributes& attributes) {
  TF_ROI_RETURN_IF_ERROR(IndexedOperator::Configure(attributes));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("ceil_mode", &ceil_mode_));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("pool_size", &size_));
  TF_ROI_RETURN_IF_ERROR(CheckAxes("pool_size", size_.size()));
  TF_ROI_RETURN_IF_ERROR(ReadSides(attributes, "pool_size", axes(), 1, &size_));
  TF_ROI_RETURN_IF_ERROR(ReadSides(attributes, "strides", axes(), 1, &strides_));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("padding_size", &padding_));
  if (padding_.empty()) return {};
  TF_ROI_RETURN_IF_ERROR(ReadSides(attributes, "padding_size", axes(), 0, &padding_));
  if (std::equal(padding_.begin(), padding_.end(), size_.begin(), std::less())) return {};
  return BadSignature("padding is ", Shape(padding_), ", but must be smaller than pool_size, ",
                      Shape(size_));
}

PoolAxis PoolOperator::PlaceWindows(int axis, int64_t length) const {
  PoolAxis placed{static_cast<int>(length), 0, static_cast<int>(size_[axis]),
                  static_cast<int>(strides_[axis]), 0};
  if (length == 0) return placed;
  if (padding_.empty()) {
    placed.windows = CeilDiv(placed.length, placed.stride);
    placed.padding = Max((placed.windows - 1) * placed.stride + placed.size - placed.length, 0) / 2;
    return placed;
  }
  placed.padding = static_cast<int>(padding_[axis]);
  const int room =
      placed.length + 2 * placed.padding - placed.size + (ceil_mode_ ? placed.stride - 1 : 0);
  // A window that would start past the input is dropped.
  const int last_start = Min(room, placed.length + placed.padding - 1);
  placed.windows = room < 0 ? -1 : last_start / placed.stride + 1;
  return placed;
}

Status PoolOperator::Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const {
  TF_ROI_RETURN_IF_ERROR(CheckMaps("inputs", inputs[0], channels_first_, axes(), true));
  MapShape pooled = MapShape::Of(inputs[0], channels_first_, axes());
  for (int axis = 0; axis < axes(); ++axis) {
    int64_t& length = pooled.sides[axis];
    if (length == kUnknown) continue;
    length = PlaceWindows(axis, length).windows;
    if (length >= 0) continue;
    return BadSignature("inputs has shape ", inputs[0],
                        ", but with its padding must hold one window of ", Shape(size_));
  }
  Shape values = pooled.InLayout(channels_first_);
  TF_ROI_RETURN_IF_ERROR(CheckMaps("the result", values, channels_first_, axes(), true));
  if (pass_ == Pass::kBackward) TF_ROI_RETURN_IF_ERROR(MergeInto(&values, "values", inputs[1]));
  if (pass_ != Pass::kWinners) TF_ROI_RETURN_IF_ERROR(MergeInto(&values, "indices", inputs.back()));
  outputs->assign(pass_ == Pass::kWinners ? 2 : 1, pass_ == Pass::kBackward ? inputs[0] : values);
  return {};
}

Status PoolOperator::Run(const Call& call, Backend backend) const {
  const MapShape maps = MapShape::Of(call.shapes[0], channels_first_, axes());
  MapShape pooled = maps;
  PoolAxis zyx[] = {{1, 1, 1, 1, 0}, {1, 1, 1, 1, 0}, {}};
  for (int axis = 0; axis < axes(); ++axis) {
    PoolAxis& own = zyx[3 - axes() + axis] = PlaceWindows(axis, maps.sides[axis]);
    pooled.sides[axis] = own.windows;
  }
  IndexedMaps tensors = Describe(maps, pooled.InLayout(channels_first_));
  const bool backward = pass_ == Pass::kBackward;
  tensors.maps = backward ? call.outputs[0] : call.inputs[0];
  tensors.values = backward ? call.inputs[1] : call.outputs[0];
  tensors.indices.data = pass_ == Pass::kWinners ? call.outputs[1] : call.inputs.back();
  return RunKernel(pass_, PoolProblem{tensors, zyx[0], zyx[1], zyx[2]}, backend);
}

// (output size, values, indices) to maps.
class UnpoolOperator : public IndexedOperator {
 public:
  const char* shape_argument() const override { return "output_size"; }
  bool IsMapSide(int input, const Shape& shape, int axis) const override {
    return input == 0 || IndexedOperator::IsMapSide(input, shape, axis);
  }
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override;
  Status Run(const Call& call, Backend backend) const override;
};

Status UnpoolOperator::Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const {
  const Shape& size = inputs[0];
  Shape values = inputs[1];
  TF_ROI_RETURN_IF_ERROR(MergeInto(&values, "indices", inputs[2]));
  *outputs = {Shape()};
  if (!size.has_rank() && !values.has_rank()) return {};
  const int axes = size.has_rank() ? size.rank() : values.rank() - 2;
  TF_ROI_RETURN_IF_ERROR(CheckAxes(size.has_rank() ? "output_size" : "each map of values", axes));
  if (!values.MayHaveRank(axes + 2)) {
    return BadSignature("output_size is ", size, ", so values must have rank ", axes + 2,
                        ", but has shape ", values);
  }
  TF_ROI_RETURN_IF_ERROR(CheckMaps("values", values, channels_first_, axes, true));
  MapShape maps = MapShape::Of(values, channels_first_, axes);
  for (int axis = 0; axis < axes; ++axis) maps.sides[axis] = size[axis];
  *outputs = {maps.InLayout(channels_first_)};
  return CheckMaps("the result", outputs->front(), channels_first_, axes, true);
}

Status UnpoolOperator::Run(const Call& call, Backend backend) const {
  const Shape& size = call.shapes[0];
  IndexedMaps tensors = Describe({kUnknown, size.dims(), kUnknown}, call.shapes[1]);
  tensors.maps = call.outputs[0];
  tensors.values = call.inputs[1];
  tensors.indices.data = call.inputs[2];
  return RunKernel(Pass::kForward, UnpoolProblem{tensors}, backend);
}

// (maps, indices) to values.
class UnpoolGradientOperator : public IndexedOperator {
 public:
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override;
  Status Run(const Call& call, Backend backend) const override;
};

Status UnpoolGradientOperator::Infer(const std::vector<Shape>& inputs,
                                     std::vector<Shape>* outputs) const {
  *outputs = {inputs[1]};
  if (!inputs[0].has_rank()) return {};
  const int axes = inputs[0].rank() - 2;
  TF_ROI_RETURN_IF_ERROR(CheckAxes("each of maps", axes));
  TF_ROI_RETURN_IF_ERROR(CheckMaps("maps", inputs[0], channels_first_, axes, true));
  TF_ROI_RETURN_IF_ERROR(CheckMaps("indices", inputs[1], channels_first_, axes, true));
  MapShape values = MapShape::Of(inputs[0], channels_first_, axes);
  values.sides.assign(axes, kUnknown);
  *outputs = {values.InLayout(channels_first_)};
  return MergeInto(&outputs->front(), "indices", inputs[1]);
}

Status UnpoolGradientOperator::Run(const Call& call, Backend backend) const {
  IndexedMaps tensors = Describe(
      MapShape::Of(call.shapes[0], channels_first_, call.shapes[0].rank() - 2), call.shapes[1]);
  tensors.maps = call.inputs[0];
  tensors.indices.data = call.inputs[1];
  tensors.values = call.outputs[0];
  return RunKernel(Pass::kBackward, UnpoolProblem{tensors}, backend);
}

TF_ROI_REGISTER_OPERATOR("TfRoi>MaxPoolWithMask", PoolOperator(Pass::kWinners));
TF_ROI_REGISTER_OPERATOR("TfRoi>MaxPoolGrad", PoolOperator(Pass::kBackward));
TF_ROI_REGISTER_OPERATOR("TfRoi>MaxPoolGradGrad", PoolOperator(Pass::kForward));
TF_ROI_REGISTER_OPERATOR("TfRoi>MaxUnpool", UnpoolOperator);
TF_ROI_REGISTER_OPERATOR("TfRoi>MaxUnpoolGrad", UnpoolGradientOperator);

}  // namespace
}  // namespace tf_roi
