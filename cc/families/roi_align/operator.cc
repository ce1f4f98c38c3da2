#include <algorithm>

#include "cc/families/roi_align/settings.h"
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
  settings->sampling_ratio = static_cast<int>(sampling_ratio);
  const std::vector<std::string> modes = {"avg", "max", "onnx_max", "exact", "pixels"};
  const auto found = std::find(modes.begin(), modes.end(), mode);
  if (found == modes.end())
    return BadSignature("mode is '", mode, "', but must be avg, exact, max or onnx_max");
  settings->mode = static_cast<AlignMode>(found - modes.begin());

  BoxFormat format;
  TF_ROI_RETURN_IF_ERROR(attributes.Get("box_format", &format));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("mosaic", &settings->mosaic));
  const bool is_volume = format.kind == BoxFormat::kVolume;
  if (format.kind != BoxFormat::kUpright && mode != "avg" && !(is_volume && mode == "exact")) {
    return BadSignature("mode is '", mode, "', but must be ",
                        is_volume ? "avg or exact for volumes" : "avg for rotated boxes");
  }
  if (settings->mosaic) {
    if (!settings->is_mean())
      return BadSignature("mode is '", mode, "', but a mosaic needs a mean");
    TF_ROI_RETURN_IF_ERROR(RequireUpright(format, "a mosaic"));
  }

  std::vector<double> garden;
  TF_ROI_RETURN_IF_ERROR(attributes.Get("garden_offset", &garden));
  if (garden.empty()) return {};
  if (garden.size() > 1 || !(garden[0] >= 0 && garden[0] <= 1) || sampling_ratio != 1 ||
      settings->aligned || mode != "avg" || settings->mosaic) {
    return BadSignature(
        "garden_offset must be one number from 0 to 1, with sampling_ratio 1, aligned off and mode "
        "avg");
  }
  settings->garden_offset = garden[0];
  return RequireUpright(format, "garden_offset");
}

class AlignOperator : public RegionOperator {
 public:
  using RegionOperator::RegionOperator;

  Status Configure(const Attributes& attributes) override {
    TF_ROI_RETURN_IF_ERROR(ReadSettings(attributes, &settings_));
    return ConfigureRegions(
        attributes, {/*is_maximum=*/!settings_.is_mean(), /*has_argmax=*/false, settings_.mosaic});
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
    if (!settings_.is_mean() || !gives_float32) {
      return BadSignature("bytes are read for a mean only, and give float32");
    }
    TF_ROI_RETURN_IF_ERROR(ConfigureRegions(
        attributes, {/*is_maximum=*/false, /*has_argmax=*/false, settings_.mosaic}));
    return RequireUpright(format(), "the op for bytes");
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
