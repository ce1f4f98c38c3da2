#include "cc/operator/box_formats.h"

#include <string_view>

namespace tf_roi {
namespace {

constexpr BoxFormat RotatedFormat(bool in_degrees, bool clockwise) {
  return {BoxFormat::kCenterAndSize, false, false, BoxFormat::kRotated, in_degrees, clockwise};
}

constexpr struct {
  std::string_view name;
  BoxFormat format;
} kBoxFormats[] = {
    {"xyxy", {BoxFormat::kCorners, false}},
    {"yxyx", {BoxFormat::kCorners, true}},
    {"xywh", {BoxFormat::kCornerAndSize, false}},
    {"center_xywh", {BoxFormat::kCenterAndSize, false}},
    {"center_yxhw", {BoxFormat::kCenterAndSize, true}},
    {"center_xywhr_deg_ccw", RotatedFormat(true, false)},
    {"center_xywhr_deg_cw", RotatedFormat(true, true)},
    {"center_xywhr_rad_ccw", RotatedFormat(false, false)},
    {"center_xywhr_rad_cw", RotatedFormat(false, true)},
    {"xyzxyz", {BoxFormat::kCorners, false, false, BoxFormat::kVolume}},
    {"zyxzyx", {BoxFormat::kCorners, true, false, BoxFormat::kVolume}},
};

std::string FormatsWith(int64_t columns) {
  std::string names;
  for (const auto& [name, format] : kBoxFormats) {
    if (format.columns() == columns) names.append(names.empty() ? "" : ", ").append(name);
  }
  return names;
}

std::string NameOf(BoxFormat format) {
  for (const auto& [name, known] : kBoxFormats) {
    if (known.encoding == format.encoding && known.y_first == format.y_first &&
        known.kind == format.kind && known.in_degrees == format.in_degrees &&
        known.clockwise == format.clockwise) {
      return (format.relative ? "rel_" : "") + std::string(name);
    }
  }
  return "";
}

}  // namespace

Status ParseValue(const std::string& name, const std::string& text, BoxFormat* value) {
  const bool relative = text.rfind("rel_", 0) == 0;
  for (const auto& [known, format] : kBoxFormats) {
    if (known != std::string_view(text).substr(relative ? 4 : 0)) continue;
    *value = format;
    value->relative = relative;
    if (!relative || format.kind == BoxFormat::kUpright) return {};
  }
  return BadSignature(name, " is '", text, "', but must be one of ", FormatsWith(4),
                      ", which may follow 'rel_'; or one of ", FormatsWith(5), ", ",
                      FormatsWith(6));
}

std::string AdviseOnColumns(BoxFormat format, const Shape& boxes) {
  const std::string others = boxes.rank() > 0 ? FormatsWith(boxes[-1]) : "";
  if (others.empty() || boxes[-1] == format.columns()) return "";
  return ". A box of the format " + NameOf(format) + " has " + std::to_string(format.columns()) +
         " numbers. The formats with " + std::to_string(boxes[-1]) + " are " + others;
}

Status RequireUpright(BoxFormat format, const char* function) {
  if (format.kind == BoxFormat::kUpright) return {};
  return BadSignature("box_format is '", NameOf(format), "', but ", function,
                      " takes only upright boxes: ", FormatsWith(4));
}

}  // namespace tf_roi
