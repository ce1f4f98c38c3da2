// Both ops take the size of their result's planes, the other planes, the boxes and optional counts.
#include <vector>

#include "cc/families/paste/geometry.h"
#include "cc/operator/optional_input.h"

namespace tf_roi {
namespace {

class PasteOperator : public Operator {
 public:
  explicit PasteOperator(Pass pass) : pass_(pass) {}

  const char* shape_argument() const override { return is_forward() ? "image_size" : "mask_size"; }

  Status Configure(const Attributes& attributes) override {
    TF_ROI_RETURN_IF_ERROR(attributes.IsType("T", "double", &settings_.is_float64));
    TF_ROI_RETURN_IF_ERROR(attributes.Get("box_format", &settings_.format));
    TF_ROI_RETURN_IF_ERROR(RequireUpright(settings_.format, "paste_masks"));
    if (is_forward()) TF_ROI_RETURN_IF_ERROR(ReadThreshold(attributes));
    int next = kFirstOptional;
    return counts_.PlaceIndices("boxes_per_image", attributes, "Tcounts", &next);
  }

  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override {
    const Shape &size = inputs[kSize], &planes = inputs[kPlanes], &boxes = inputs[kBoxes];
    const char* name = is_forward() ? "masks" : "the gradient";
    if (!size.MayHaveRank(2) || Max(size[0], size[1]) > kMaxSide) {
      return BadSignature(shape_argument(), " is ", size,
                          ", but must be (height, width), each at most ", kMaxSide);
    }
    if ((planes.has_rank() && planes.rank() < 2) || Max(planes[-2], planes[-1]) > kMaxSide) {
      return BadSignature(name, " has shape ", planes,
                          ", but must be [..., h, w], with sides of at most ", kMaxSide);
    }
    Shape rows = planes.WithEnd(2, {});
    if (!boxes.MayHoldBoxes(4) || !rows.Merge(boxes.WithEnd(1, {}))) {
      return BadSignature("boxes has shape ", boxes, ", but ", name, " of shape ", planes, " need ",
                          rows.WithEnd(0, {4}), ": one box for each plane of [h, w]");
    }
    if (counts_.position) {
      if (!rows.MayHaveRank(2)) {
        return BadSignature("boxes has shape ", boxes,
                            ", but with boxes_per_image must be [B, N, 4]");
      }
      int64_t images = rows[0];
      TF_ROI_RETURN_IF_ERROR(counts_.MergeCounts("boxes_per_image", inputs, &images));
      rows = Shape({images, rows[1]});
    }
    *outputs = {rows.WithEnd(0, {size[0], size[1]})};
    return {};
  }

  bool IsMapSide(int input, const Shape& shape, int axis) const override {
    return input == kSize || (input == kPlanes && axis >= shape.rank() - 2);
  }

  Status CheckTrueSizes(const Call& call) const override {
    if (!counts_.position) return {};
    return counts_.CheckCounts("boxes_per_image", call, call.shapes[kBoxes][1]);
  }

  Status Run(const Call& call, Backend backend) const override {
    const Shape &boxes = call.shapes[kBoxes], &mask = call.shapes[is_forward() ? kPlanes : kSize];
    const Shape& image = call.shapes[is_forward() ? kSize : kPlanes];
    const int64_t images = counts_.position ? boxes[0] : 1;
    int64_t rows = 1;
    for (int axis = counts_.position ? 1 : 0; axis < boxes.rank() - 1; ++axis) rows *= boxes[axis];
    const PasteProblem problem{settings_,
                               {call.inputs[kBoxes], images, rows, counts_.In(call)},
                               static_cast<int>(mask[-2]),
                               static_cast<int>(mask[-1]),
                               static_cast<int>(image[-2]),
                               static_cast<int>(image[-1]),
                               is_forward() ? call.inputs[kPlanes] : call.outputs[0],
                               is_forward() ? call.outputs[0] : call.inputs[kPlanes]};
    return RunKernel(pass_, problem, backend);
  }

 private:
  enum Input { kSize, kPlanes, kBoxes, kFirstOptional };
  static constexpr int kMaxSide = 1 << 16;

  bool is_forward() const { return pass_ == Pass::kForward; }

  Status ReadThreshold(const Attributes& attributes) {
    std::vector<double> threshold;
    TF_ROI_RETURN_IF_ERROR(attributes.Get("threshold", &threshold));
    settings_.has_threshold = !threshold.empty();
    settings_.threshold = threshold.empty() ? 0 : threshold[0];
    if (threshold.size() > 1 || !(settings_.threshold >= 0 && settings_.threshold <= 1)) {
      return BadSignature("threshold must be one number from 0 to 1, or none");
    }
    const char* wanted = settings_.has_threshold ? "bool"
                         : settings_.is_float64  ? "double"
                                                 : "float";
    bool fits;
    TF_ROI_RETURN_IF_ERROR(attributes.IsType("Tplanes", wanted, &fits));
    return fits ? Status{} : BadSignature("Tplanes must be bool with a threshold, and else T");
  }

  const Pass pass_;
  PasteSettings settings_{};
  OptionalInput counts_;
};

TF_ROI_REGISTER_OPERATOR("TfRoi>PasteMasks", PasteOperator(Pass::kForward));
TF_ROI_REGISTER_OPERATOR("TfRoi>PasteMasksGrad", PasteOperator(Pass::kBackward));

}  // namespace
}  // namespace tf_roi
