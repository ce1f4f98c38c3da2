#include <algorithm>

#include "cc/families/roi_align/settings.h"
#include "cc/operator/region_operator.h"

namespace tf_roi {
namespace {

constexpr int kMaxSamplingRatio = 1024;

Status ReadSettings(const Attributes& attributes, AlignSettings* settings, RegionFamily* family) {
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
  const bool is_volume = format.kind == BoxFormat::kVolume;
  if (format.kind != BoxFormat::kUpright && mode != "avg" && !(is_volume && mode == "exact")) {
    return BadSignature("mode is '", mode, "', but must be ",
                        is_volume ? "avg or exact for volumes" : "avg for rotated boxes");
  }
  bool by_parts, by_channels;
  TF_ROI_RETURN_IF_ERROR(attributes.Get("mosaic", &by_parts));
  TF_ROI_RETURN_IF_ERROR(attributes.Get("position_sensitive", &by_channels));
  family->is_maximum = !settings->is_mean();
  if (by_parts || by_channels) {
    if (family->is_maximum || by_parts == by_channels) {
      return BadSignature("position_sensitive and mosaic need a mean, and exclude each other");
    }
    TF_ROI_RETURN_IF_ERROR(RequireUpright(format, "position_sensitive"));
    family->source = by_parts ? BinSource::kOwnPart : BinSource::kOwnChannels;
  }

  std::vector<double> garden;
  TF_ROI_RETURN_IF_ERROR(attributes.Get("garden_offset", &garden));
  if (garden.empty()) return {};
  if (garden.size() > 1 || !(garden[0] >= 0 && garden[0] <= 1) || sampling_ratio != 1 ||
      settings->aligned || mode != "avg" || by_parts || by_channels) {
    return BadSignature(
        "garden_offset must be one number from 0 to 1, with sampling_ratio 1, aligned off and mode "
        "avg");
  }
  settings->garden_offset = garden[0];
  return RequireUpright(format, "garden_offset");
}

template <typename Settings>
class AlignOperatorWith : public RegionOperator {
 public:
  using RegionOperator::RegionOperator;

  Status Configure(const Attributes& attributes) override {
    RegionFamily family;
    TF_ROI_RETURN_IF_ERROR(ReadSettings(attributes, &settings_, &family));
    TF_ROI_RETURN_IF_ERROR(ConfigureRegions(attributes, family));
    if (!std::is_same_v<Settings, ByteAlignSettings>) return {};
    bool gives_float32;
    TF_ROI_RETURN_IF_ERROR(attributes.IsType("T", "float", &gives_float32));
    if (!settings_.is_mean() || !gives_float32) {
      return BadSignature("bytes are read for a mean only, and give float32");
    }
    if (format().kind != BoxFormat::kVolume) return {};
    return BadSignature("the op for bytes takes no volumes");
  }

  Status Run(const Call& call, Backend backend) const override {
    return RunWith(settings_, call, backend);
  }

 private:
  Settings settings_;
};

using AlignOperator = AlignOperatorWith<AlignSettings>;

TF_ROI_REGISTER_OPERATOR("TfRoi>RoiAlignBytes",
                         AlignOperatorWith<ByteAlignSettings>(Pass::kForward));
TF_ROI_REGISTER_OPERATOR("TfRoi>RoiAlign", AlignOperator(Pass::kForward));
TF_ROI_REGISTER_OPERATOR("TfRoi>RoiAlignWinners", AlignOperator(Pass::kWinners));
TF_ROI_REGISTER_OPERATOR("TfRoi>RoiAlignGrad", AlignOperator(Pass::kBackward));
TF_ROI_REGISTER_OPERATOR("TfRoi>RoiAlignBoxGrad", AlignOperator(Pass::kPositions));

}  // namespace
}  // namespace tf_roi
