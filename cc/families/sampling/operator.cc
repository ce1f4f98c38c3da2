#include <string>
#include <vector>

#include "cc/families/sampling/problem.h"
#include "cc/operator/map_shape.h"
#include "cc/operator/operator.h"

namespace tf_roi {
namespace {

// float32 can name every pixel of such a side.
constexpr int64_t kMaxSampledSide = 1 << 24;
constexpr int64_t kMaxTapsOfPlane = INT32_MAX;

class SampleOperator : public Operator {
 public:
  explicit SampleOperator(Pass pass) : pass_(pass) {}

  const char* shape_argument() const override { return "shapes"; }
  int shape_inputs() const override { return num_shapes_; }
  Status Configure(const Attributes& attributes) override;
  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override;
  Status Run(const Call& call, Backend backend) const override;

  bool IsMapSide(int input, const Shape& shape, int axis) const override {
    if (input != values()) return input < num_shapes_;
    return is_attention_ ? axis > 0 : IsSpatial(shape, axis, channels_first_, shape.rank() - 2);
  }

 private:
  // The positions of the inputs. Backward, the first shape stands for the values.
  int values() const { return pass_ == Pass::kBackward ? 0 : num_shapes_; }
  int first_level() const { return pass_ == Pass::kBackward; }
  int points() const { return num_shapes_ + (pass_ != Pass::kBackward); }
  int weights() const { return points() + 1; }
  int num_levels() const { return num_shapes_ - first_level(); }

  Status InferGrid(const Shape& features, const Shape& grid, Shape* sums) const;
  Status InferAttention(const std::vector<Shape>& inputs, Shape* sums) const;
  Status CheckLevels(const std::vector<Shape>& inputs) const;
  Status CheckPointCounts(const Shape& points) const;
  std::vector<SampleLevel> DescribeGrid(const Call& call, SampleProblem* problem) const;
  std::vector<SampleLevel> DescribeAttention(const Call& call, SampleProblem* problem) const;

  const Pass pass_;
  Dtype dtype_;
  SampleRule rule_;
  bool channels_first_;
  bool is_attention_;
  int num_shapes_;
  std::vector<int64_t> points_per_level_;  // Empty if the points have an axis for the levels.
};

Status SampleOperator::Configure(const Attributes& attributes) {
  int64_t num_shapes, num_weights;
  bool has_wide_points;
  TF_ROI_RETURN_IF_ERROR(attributes.Get("T", &dtype_));
  TF_ROI_RETURN_IF_ERROR(attributes.IsType("Tpoints", "double", &has_wide_points));
  if ((dtype_ == Dtype::kFloat64) != has_wide_points) {
    return BadSignature("points must be float64 for float64 values, and float32 for all others");
  }
  TF_ROI_RETURN_IF_ERROR(attributes.GetChoice(
      "mode", {"bilinear", "bicubic", "nearest", "discrete"}, &rule_.stencil.filter));
  TF_ROI_RETURN_IF_ERROR(
      attributes.GetChoice("padding_mode", {"zeros", "border", "reflection"}, &rule_.border));
  TF_ROI_RETURN_IF_ERROR(
      attributes.GetChoice("units", {"signed", "relative", "pixels"}, &rule_.units));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("align_corners", &rule_.align_corners));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("channels_first", &channels_first_));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("points_per_level", &points_per_level_));
  TF_ROI_RETURN_IF_ERROR(attributes.GetInRange("num_weights", 0, 1, &num_weights));
  TF_ROI_RETURN_IF_ERROR(attributes.GetInRange("num_shapes", first_level(), 1 << 20, &num_shapes));
  is_attention_ = num_weights, num_shapes_ = static_cast<int>(num_shapes);
  if (is_attention_ != (num_levels() > 0) || (is_attention_ && channels_first_)) {
    return BadSignature("weights and map_sizes come together, and with the channels last");
  }
  if (!points_per_level_.empty() && static_cast<int>(points_per_level_.size()) != num_levels()) {
    return BadSignature("points_per_level has ", points_per_level_.size(),
                        " levels, but map_sizes has ", num_levels());
  }
  for (const int64_t count : points_per_level_) {
    if (count >= 0 && count <= kMaxTapsOfPlane) continue;
    return BadSignature("points_per_level holds ", count, ", but must be from 0 to ",
                        kMaxTapsOfPlane);
  }
  return {};
}

Status SampleOperator::InferGrid(const Shape& features, const Shape& grid, Shape* sums) const {
  if (grid.has_rank() && grid.rank() < 2) {
    return BadSignature("grid has shape ", grid, ", but must be [B, ..., 2], or [B, ..., 3]");
  }
  const int64_t axes = features.has_rank() ? features.rank() - 2 : grid[-1];
  if (features.has_rank() && axes != 2 && axes != 3) {
    return BadSignature("features has shape ", features,
                        ", but must have rank 4, or 5 for volumes");
  }
  if (axes != kUnknown && ((axes != 2 && axes != 3) || !grid.MayHoldBoxes(axes))) {
    return BadSignature(
        "grid has shape ", grid, " and features has shape ", features,
        ", but the grid must end in (x, y) for images, and in (x, y, z) for volumes");
  }
  if (axes == 3 && rule_.stencil.filter == Filter::kCubic) {
    return BadSignature("mode is 'bicubic', but for volumes must be bilinear or nearest");
  }
  int64_t images = features[0];
  if (!MergeDim(&images, grid[0])) {
    return BadSignature("grid has shape ", grid, ", but the batch size of features is ", images);
  }
  if (features.has_rank()) {
    TF_ROI_RETURN_IF_ERROR(CheckMaps("features", features, channels_first_, axes, true));
    for (const int64_t side : MapShape::Of(features, channels_first_, axes).sides) {
      if (side <= kMaxSampledSide) continue;
      return BadSignature("features has shape ", features, ", but a side may be at most ",
                          kMaxSampledSide);
    }
  }
  if (!grid.has_rank()) return {};
  const MapShape samples{
      images, {grid.dims().begin() + 1, grid.dims().end() - 1}, features[channels_first_ ? 1 : -1]};
  *sums = samples.InLayout(channels_first_);
  return {};
}

Status SampleOperator::CheckLevels(const std::vector<Shape>& inputs) const {
  int64_t pixels = 0;
  bool is_known = true;
  std::ostringstream all;
  for (int input = first_level(); input < num_shapes_; ++input) {
    const Shape& size = inputs[input];
    is_known = is_known && size.rank() == 2 && size[0] != kUnknown && size[1] != kUnknown;
    if (!size.MayHaveRank(2) || Max(size[0], size[1]) > kMaxSampledSide) {
      return BadSignature("map_sizes holds ", size, ", but each must be (height, width), and each ",
                          "of those at most ", kMaxSampledSide);
    }
    if (is_known && (pixels += size[0] * size[1]) > kMaxIndexedPixels) {
      return BadSignature("map_sizes may add up to at most ", kMaxIndexedPixels, " pixels");
    }
    all << (input > first_level() ? ", " : "") << size;
  }
  if (!is_known || MergeDim(&pixels, inputs[values()][1])) return {};
  return BadSignature("map_sizes is [", all.str(), "], which adds up to ", pixels,
                      " pixels, but values of shape ", inputs[values()], " has ",
                      inputs[values()][1]);
}

Status SampleOperator::CheckPointCounts(const Shape& points) const {
  int64_t wanted = points_per_level_.empty() ? num_levels() : 0;
  for (const int64_t count : points_per_level_) wanted += count;
  const bool has_level_axis = points_per_level_.empty();
  if (points.MayHaveRank(5 + has_level_axis) && points.MayHoldBoxes(2) &&
      MergeDim(&wanted, points[3])) {
    return {};
  }
  return BadSignature(
      "points has shape ", points, ", but must be [B, Q, M, ", wanted,
      has_level_axis ? ", P, 2], or have points_per_level" : ", 2], as points_per_level says");
}

Status SampleOperator::InferAttention(const std::vector<Shape>& inputs, Shape* sums) const {
  const Shape& own = inputs[values()];
  if (!own.MayHaveRank(4)) {
    return BadSignature("values has shape ", own, ", but must be [B, S, M, D]");
  }
  TF_ROI_RETURN_IF_ERROR(CheckLevels(inputs));
  TF_ROI_RETURN_IF_ERROR(CheckPointCounts(inputs[points()]));
  Shape rows = inputs[points()].WithEnd(1, {});
  if (!rows.MayHaveRank(4 + points_per_level_.empty()) || !rows.Merge(inputs[weights()]) ||
      !rows.MayHaveRank(4 + points_per_level_.empty())) {
    return BadSignature("weights has shape ", inputs[weights()],
                        ", but must have one weight for each of the points, of shape ",
                        inputs[points()]);
  }
  int64_t images = own[0], heads = own[2], channels = kUnknown;
  if (!MergeDim(&images, rows[0]) || !MergeDim(&heads, rows[2])) {
    return BadSignature("values has shape ", own, " and points has shape ", inputs[points()],
                        ", but their batch sizes and their heads must agree");
  }
  if (heads != kUnknown && own[3] != kUnknown && __builtin_mul_overflow(heads, own[3], &channels)) {
    return TooLarge(own);
  }
  *sums = Shape({images, rows[1], channels});
  return {};
}

Status SampleOperator::Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const {
  Shape sums;
  TF_ROI_RETURN_IF_ERROR(is_attention_ ? InferAttention(inputs, &sums)
                                       : InferGrid(inputs[values()], inputs[points()], &sums));
  if (pass_ != Pass::kForward && !sums.Merge(inputs.back())) {
    return BadSignature("the gradient has shape ", inputs.back(),
                        ", but must be shaped like the result: ", sums);
  }
  *outputs = {pass_ == Pass::kForward ? sums : inputs[pass_ == Pass::kBackward ? 0 : points()]};
  if (pass_ == Pass::kPositions && is_attention_) outputs->push_back(inputs[weights()]);
  return {};
}

std::vector<SampleLevel> SampleOperator::DescribeGrid(const Call& call,
                                                      SampleProblem* problem) const {
  const Shape &features = call.shapes[values()], &grid = call.shapes[points()];
  problem->rule.stencil.axes = features.rank() - 2;
  const MapShape maps = MapShape::Of(features, channels_first_, features.rank() - 2);
  problem->queries = Shape({grid.dims().begin() + 1, grid.dims().end() - 1}).CountValues();
  problem->heads = 1, problem->channels = maps.channels;
  problem->pixels = maps.rows() * maps.width();
  const Extent<int> map{maps.width(), maps.height(), maps.depth(), 0};
  return {{problem->pixels > 0 ? map : Extent<int>{}, 1}};  // An empty map's slices may overflow.
}

std::vector<SampleLevel> SampleOperator::DescribeAttention(const Call& call,
                                                           SampleProblem* problem) const {
  const Shape &own = call.shapes[values()], &rows = call.shapes[weights()];
  problem->rule.stencil.axes = 2;
  problem->queries = rows[1], problem->heads = own[2], problem->channels = own[3];
  std::vector<SampleLevel> levels;
  int64_t points_end = 0;
  for (int level = 0; level < num_levels(); ++level) {
    const Shape& size = call.shapes[first_level() + level];
    const int height = static_cast<int>(size[0]), width = static_cast<int>(size[1]);
    points_end += points_per_level_.empty() ? rows[4] : points_per_level_[level];
    points_end = Min(points_end, kMaxTapsOfPlane);  // Run refuses that many.
    levels.push_back({{width, height, 1, problem->pixels}, static_cast<int>(points_end)});
    problem->pixels += height * width;
  }
  return levels;
}

Status SampleOperator::Run(const Call& call, Backend backend) const {
  std::vector<Shape> outputs;
  TF_ROI_RETURN_IF_ERROR(Infer(call.shapes, &outputs));
  if (outputs[0].CountValues() == 0) return {};
  SampleProblem problem{};
  problem.rule = rule_, problem.dtype = dtype_, problem.channels_first = channels_first_;
  const std::vector<SampleLevel> levels =
      is_attention_ ? DescribeAttention(call, &problem) : DescribeGrid(call, &problem);
  problem.levels = levels.data(), problem.num_levels = static_cast<int>(levels.size());
  problem.images = call.shapes[points()][0];
  problem.point_count = levels.back().points_end;
  // Not in Infer, which XLA asks about made-up lengths.
  const int64_t most = (kMaxTapsOfPlane - 1) / problem.rule.stencil.taps();
  if (problem.point_count > most / Max<int64_t>(problem.queries, 1)) {
    return BadSignature(is_attention_ ? "points" : "grid", " has shape ", call.shapes[points()],
                        ", but in this mode one image and head may have at most ", most, " points");
  }
  problem.values = pass_ == Pass::kBackward ? call.outputs[0] : call.inputs[values()];
  problem.sums = pass_ == Pass::kForward ? call.outputs[0] : call.inputs.back();
  problem.points = call.inputs[points()];
  if (is_attention_) problem.weights = call.inputs[weights()];
  if (pass_ == Pass::kPositions) problem.points_gradient = call.outputs[0];
  if (pass_ == Pass::kPositions && is_attention_) problem.weights_gradient = call.outputs[1];
  return RunKernel(pass_, problem, backend);
}

TF_ROI_REGISTER_OPERATOR("TfRoi>Sample", SampleOperator(Pass::kForward));
TF_ROI_REGISTER_OPERATOR("TfRoi>SampleGrad", SampleOperator(Pass::kBackward));
TF_ROI_REGISTER_OPERATOR("TfRoi>SamplePointGrad", SampleOperator(Pass::kPositions));

}  // namespace
}  // namespace tf_roi
