#include <vector>

#include "cc/families/paste/encoding.h"
#include "cc/operator/optional_input.h"

namespace tf_roi {
namespace {

constexpr int kMaxPlaneSide = 1 << 16;

// Takes the size of its result's planes, the other planes, the boxes and optional counts.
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
    if (!size.MayHaveRank(2) || Max(size[0], size[1]) > kMaxPlaneSide) {
      return BadSignature(shape_argument(), " is ", size,
                          ", but must be (height, width), each at most ", kMaxPlaneSide);
    }
    if ((planes.has_rank() && planes.rank() < 2) || Max(planes[-2], planes[-1]) > kMaxPlaneSide) {
      return BadSignature(name, " has shape ", planes,
                          ", but must be [..., h, w], with sides of at most ", kMaxPlaneSide);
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
    return RunKernel(pass_, ProblemOf(call), backend);
  }

  PasteProblem ProblemOf(const Call& call) const {
    const Shape &boxes = call.shapes[kBoxes], &mask = call.shapes[is_forward() ? kPlanes : kSize];
    const Shape& image = call.shapes[is_forward() ? kSize : kPlanes];
    const int64_t images = counts_.position ? boxes[0] : 1;
    int64_t rows = 1;
    for (int axis = counts_.position ? 1 : 0; axis < boxes.rank() - 1; ++axis) rows *= boxes[axis];
    return {settings_,
            {call.inputs[kBoxes], images, rows, counts_.In(call)},
            static_cast<int>(mask[-2]),
            static_cast<int>(mask[-1]),
            static_cast<int>(image[-2]),
            static_cast<int>(image[-1]),
            is_forward() ? call.inputs[kPlanes] : call.outputs[0],
            is_forward() ? call.outputs[0] : call.inputs[kPlanes]};
  }

 private:
  enum Input { kSize, kPlanes, kBoxes, kFirstOptional };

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

// Its first input is the capacity of the text, and then any other sizes.
class EncodeOperatorBase : public Operator {
 public:
  const char* shape_argument() const override { return "sizes"; }
  bool is_for_host() const override { return true; }

 protected:
  static MaskTexts TextsOf(const Call& call) {
    return {call.shapes[0][0], static_cast<uint8_t*>(call.outputs[0]),
            static_cast<int64_t*>(call.outputs[1])};
  }
};

// Takes what pasting takes.
class EncodeMasksOperator : public EncodeOperatorBase {
 public:
  Status Configure(const Attributes& attributes) override {
    Attributes of_paste = attributes;
    of_paste.Set("Tplanes", {"bool"});
    return paste_.Configure(of_paste);
  }

  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override {
    if (!inputs[0].MayHaveRank(3)) return BadSignature("sizes must be (capacity, height, width)");
    std::vector<Shape> planes;
    TF_ROI_RETURN_IF_ERROR(paste_.Infer(WithoutCapacity(inputs), &planes));
    *outputs = {Shape({inputs[0][0]}), planes[0].WithEnd(2, {})};
    return {};
  }

  Status Run(const Call& call, Backend backend) const override {
    const Call of_paste{WithoutCapacity(call.shapes), call.inputs, {nullptr}};
    return RunKernel(Pass::kForward, EncodeMasksProblem{paste_.ProblemOf(of_paste), TextsOf(call)},
                     backend);
  }

 private:
  static std::vector<Shape> WithoutCapacity(std::vector<Shape> inputs) {
    inputs[0] = Shape({inputs[0][1], inputs[0][2]});
    return inputs;
  }

  PasteOperator paste_{Pass::kForward};
};

class EncodeBitmapsOperator : public EncodeOperatorBase {
 public:
  Status Configure(const Attributes&) override { return {}; }

  Status Infer(const std::vector<Shape>& inputs, std::vector<Shape>* outputs) const override {
    const Shape &sizes = inputs[0], &bitmaps = inputs[1];
    if (!sizes.MayHaveRank(1)) return BadSignature("sizes must be (capacity,)");
    if (!bitmaps.MayHaveRank(3) || Max(bitmaps[1], bitmaps[2]) > kMaxPlaneSide) {
      return BadSignature("masks has shape ", bitmaps,
                          ", but must be [K, H, W], with sides of at most ", kMaxPlaneSide);
    }
    *outputs = {Shape({sizes[0]}), Shape({bitmaps[0]})};
    return {};
  }

  Status Run(const Call& call, Backend backend) const override {
    const Shape& bitmaps = call.shapes[1];
    const EncodeBitmapsProblem problem{static_cast<const uint8_t*>(call.inputs[1]), bitmaps[0],
                                       static_cast<int>(bitmaps[1]), static_cast<int>(bitmaps[2]),
                                       TextsOf(call)};
    return RunKernel(Pass::kForward, problem, backend);
  }
};

TF_ROI_REGISTER_OPERATOR("TfRoi>EncodeBitmaps", EncodeBitmapsOperator());
TF_ROI_REGISTER_OPERATOR("TfRoi>EncodeMasks", EncodeMasksOperator());
TF_ROI_REGISTER_OPERATOR("TfRoi>PasteMasks", PasteOperator(Pass::kForward));
TF_ROI_REGISTER_OPERATOR("TfRoi>PasteMasksGrad", PasteOperator(Pass::kBackward));

}  // namespace
}  // namespace tf_roi
