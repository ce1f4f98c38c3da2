#include "cc/families/roi_align/geometry.h"
#include "cc/operator/region_operator.h"

namespace tf_roi {
namespace {

constexpr int kMaxSamplingRatio = 1024;

Status ReadSettings(const Attributes& attributes, AlignSettings* settings) {
  int64_t sampling_ratio;
  std::string mode;
  TF_ROI_RETURN_IF_ERROR(attributes.Get("sampling_ratio", &sampling_ratio));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("aligned", &settings->aligned));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("mode", &mode));
  if (sampling_ratio < -1 || sampling_ratio > kMaxSamplingRatio) {
    return BadSignature("sampling_ratio is ", sampling_ratio, ", but must be from 1 to ",
                        kMaxSamplingRatio, ", or 0 or -1 for adaptive sampling");
  }
  if (mode != "avg" && mode != "max" && mode != "onnx_max") {
    return BadSignature("mode is '", mode, "', but must be avg, max or onnx_max");
  }
  settings->sampling_ratio = static_cast<int>(sampling_ratio);
  settings->mode = mode == "avg"   ? AlignMode::kAverage
                   : mode == "max" ? AlignMode::kMax
                                   : AlignMode::kOnnxMax;

  std::vector<double> garden;
  TF_ROI_RETURN_IF_ERROR(attributes.Get("garden_offset", &garden));
  if (garden.empty()) return {};
  if (garden.size() > 1 || !(garden[0] >= 0 && garden[0] <= 1) || sampling_ratio != 1 ||
      settings->aligned || mode != "avg") {
    return BadSignature(
        "garden_offset must be one number from 0 to 1, with sampling_ratio 1, aligned off and mode "
        "avg");
  }
  settings->garden_offset = garden[0];
  return {};
}

class AlignOperator : public RegionOperator {
 public:
  using RegionOperator::RegionOperator;

  Status Configure(const Attributes& attributes) override {
    TF_ROI_RETURN_IF_ERROR(ReadSettings(attributes, &settings_));
    return ConfigureRegions(
        attributes, {/*is_maximum=*/settings_.mode != AlignMode::kAverage, /*has_argmax=*/false});
  }

  Status Run(const Call& call, Backend backend) const override {
    return RunWith(settings_, call, backend);
  }

 private:
  AlignSettings settings_;
};

class ByteAlignOperator : public RegionOperator {
 public:
  ByteAlignOperator() : RegionOperator(Pass::kForward) {}

  Status Configure(const Attributes& attributes) override {
    TF_ROI_RETURN_IF_ERROR(ReadSettings(attributes, &settings_));
    bool gives_float32;
    TF_ROI_RETURN_IF_ERROR(attributes.IsType("T", "float", &gives_float32));
    if (settings_.mode != AlignMode::kAverage || !gives_float32) {
      return BadSignature("bytes are read in mode avg only, and give float32");
    }
    return ConfigureRegions(attributes, {/*is_maximum=*/false, /*has_argmax=*/false});
  }

  Status Run(const Call& call, Backend backend) const override {
    return RunWith(settings_, call, backend);
  }

 private:
  ByteAlignSettings settings_;
};

TF_ROI_REGISTER_OPERATOR("TfRoi>RoiAlignBytes", ByteAlignOperator());
TF_ROI_REGISTER_OPERATOR("TfRoi>RoiAlign", AlignOperator(Pass::kForward));
TF_ROI_REGISTER_OPERATOR("TfRoi>RoiAlignWinners", AlignOperator(Pass::kWinners));
TF_ROI_REGISTER_OPERATOR("TfRoi>RoiAlignGrad", AlignOperator(Pass::kBackward));
TF_ROI_REGISTER_OPERATOR("TfRoi>RoiAlignBoxGrad", AlignOperator(Pass::kBoxes));

}  // namespace
}  // namespace tf_roi
