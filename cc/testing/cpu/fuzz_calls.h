// Turns a fuzzer's bytes into a call of any op: a valid one, of which any part may then be spoilt.
// Bytes that were read as shapes and attributes directly would hardly ever reach a kernel.
#ifndef TF_ROI_CC_TESTING_CPU_FUZZ_CALLS_H_
#define TF_ROI_CC_TESTING_CPU_FUZZ_CALLS_H_

#include <fuzzer/FuzzedDataProvider.h>

#include <cmath>
#include <string>
#include <vector>

#include "cc/operators/attributes.h"

namespace tf_roi::fuzz {

using Dims = std::vector<int64_t>;

struct Tensor {
  enum Kind { kShape, kReal, kIndex };

  Kind kind;
  Dims dims;
  std::string type = "int64";
  int64_t typical = 0;  // Most values lie from 0 to this.
};

class CallMaker {
 public:
  CallMaker(FuzzedDataProvider& data, const std::string& op) : data_(data), op_(op) {
    channels_first_ = data_.ConsumeBool();
    Set("channels_first", channels_first_);
    real_type_ = Pick({"float", "double", "half", "bfloat16"});
    index_type_ = Pick({"int64", "int32"});
    Set("box_format", Pick({"xyxy", "yxyx", "xywh", "center_xywh", "rel_xyxy", "rel_center_yxhw"}));
    if (Is("Boxes")) {
      MakeCoder();
    } else if (Is(">Roi")) {
      MakeRegions();
    } else {
      MakePool();
    }
    attributes.Set("T", {real_type_});
    for (Tensor& input : inputs) Spoil(input.dims);
  }

  Attributes attributes;
  std::vector<Tensor> inputs;
  std::vector<std::string> output_types;  // The last stands for any further ones.

 private:
  bool Is(const char* part) const { return op_.find(part) != std::string::npos; }
  bool Rarely() { return data_.ConsumeIntegral<uint8_t>() > 250; }
  int64_t Number(int64_t low, int64_t high) { return data_.ConsumeIntegralInRange(low, high); }
  const char* Pick(std::initializer_list<const char*> choices) {
    return choices.begin()[Number(0, choices.size() - 1)];
  }

  int64_t Size(int64_t low, int64_t high) {
    if (!Rarely()) return Number(low, high);
    return data_.PickValueInArray<int64_t>(
        {0, 1, 130, 1024, 4096, 4097, 1 << 16, 1 << 27, INT32_MAX, int64_t{1} << 40, INT64_MAX});
  }

  void Spoil(Dims& dims) {
    if (!Rarely()) return;
    dims.resize(data_.ConsumeBool() ? dims.size() : Number(0, 6), 1);
    if (!dims.empty()) dims[Number(0, dims.size() - 1)] = Size(0, 5);
  }

  void Set(const char* name, std::vector<std::string> values) {
    if (Rarely()) values.resize(Number(0, 3), "1");
    for (std::string& value : values) {
      if (Rarely()) value = Pick({"", "-1", "0", "nan", "inf", "1e-300", "1e300", "1e-39", "x"});
    }
    attributes.Set(name, values);
  }
  void Set(const char* name, const char* value) { Set(name, std::vector<std::string>{value}); }
  void Set(const char* name, bool value) { Set(name, value ? "1" : "0"); }
  void Set(const char* name, const Dims& numbers) {
    std::vector<std::string> values;
    for (const int64_t number : numbers) values.push_back(std::to_string(number));
    Set(name, values);
  }
  // The types and counts of tensors are the caller's to get right, so they are never spoilt.
  void SetCount(const char* name, int64_t count) { attributes.Set(name, {std::to_string(count)}); }

  Dims InLayout(Dims leading, int64_t height, int64_t width, int64_t channels) const {
    leading.insert(leading.end(), {height, width});
    leading.insert(leading.end() - (channels_first_ ? 2 : 0), channels);
    return leading;
  }
  void AddReals(const Dims& dims) { inputs.push_back({Tensor::kReal, dims, real_type_, 40}); }
  void AddMaps(const Dims& dims, bool as_shape) {
    as_shape ? inputs.push_back({Tensor::kShape, dims}) : AddReals(dims);
  }

  void MakeCoder() {
    if (real_type_ != "double") real_type_ = "float";
    Set("pairwise", data_.ConsumeBool());
    Set("pixel_offset", Dims{Size(0, 1)});
    Set("max_log_scale", Pick({"4.1", "inf", "0"}));
    Dims whole(Number(0, 10));
    for (int64_t& dim : whole) dim = Size(1, whole.size() < 3 ? 40 : 3);
    const int64_t variances = Number(0, 1);
    SetCount("num_variances", variances);
    for (int i = 0; i < 2 + variances; ++i) {
      Dims dims(whole.begin() + Number(0, whole.size()), whole.end());
      for (int64_t& dim : dims) dim = data_.ConsumeBool() ? 1 : dim;
      dims.push_back(4);
      AddReals(dims);
    }
    output_types = {real_type_};
  }

  void MakePool() {
    const int64_t images = Size(1, 3), channels = Size(1, 70);
    const Dims sides{Size(1, 20), Size(1, 20)}, size{Size(1, 4), Size(1, 4)};
    const Dims strides{Size(1, 4), Size(1, 4)};
    const bool same = data_.ConsumeBool();
    attributes.Set("Tindex", {index_type_});
    Set("pool_size", size);
    Set("strides", strides);
    Set("padding_size", same ? Dims{} : Dims{Size(0, 2), Size(0, 2)});
    Set("ceil_mode", data_.ConsumeBool());
    const auto pooled_side = [&](int axis) {
      return same && strides[axis] ? (sides[axis] - 1) / strides[axis] + 1 : Size(1, 8);
    };
    const Dims pooled = InLayout({images}, pooled_side(0), pooled_side(1), channels);
    const bool scatters = op_ == "TfRoi>MaxUnpool" || op_ == "TfRoi>MaxPoolGrad";
    AddMaps(op_ == "TfRoi>MaxUnpool" ? sides : InLayout({images}, sides[0], sides[1], channels),
            scatters);
    if (scatters) AddReals(pooled);
    if (!Is("WithMask")) inputs.push_back({Tensor::kIndex, pooled, index_type_, Number(0, 400)});
    output_types = {real_type_, index_type_};
  }

  void MakeRegions() {
    const int64_t levels = Number(1, 3), images = Size(1, 3), channels = Size(1, 70);
    std::vector<std::string> scales, areas;
    for (int level = 0; level < levels; ++level) {
      AddMaps(InLayout({images}, Size(1, 40), Size(1, 40), channels), Is("Grad") && !Is("BoxGrad"));
      scales.push_back(Pick({"1", "0.5", "0.1", "3"}));
      areas.push_back(Pick({"0", "50", "400"}));
    }
    SetCount("num_levels", levels);
    Set("scales", scales);
    Set("min_areas", areas);
    const std::string box_type = real_type_ == "double" ? "double" : "float";
    const Dims rows = AddBoxes(images, levels, box_type), size{Size(1, 9), Size(1, 9)};
    Set("output_size", size);

    const std::string mode = Is("RoiPool") ? "max" : Pick({"avg", "avg", "max", "onnx_max"});
    const bool garden = mode == "avg" && Number(0, 7) == 7;
    Set("mode", mode.c_str());
    Set("aligned", !garden && data_.ConsumeBool());
    Set("sampling_ratio", Dims{garden ? 1 : Size(0, 5)});
    Set("garden_offset", std::vector<std::string>(garden, Pick({"0.5", "0", "1"})));

    const bool finds = Is("Winners") || Is("Argmax");
    const bool has_winners = mode != "avg" && !finds && (Is("Grad") || data_.ConsumeBool());
    const Dims crops = InLayout(rows, size[0], size[1], channels);
    SetCount("num_winners", has_winners);
    if (has_winners) inputs.push_back({Tensor::kIndex, crops, "int64", Number(0, 400)});
    if (Is("Grad")) AddReals(crops);
    output_types = {Is("Winners") ? "int64" : Is("BoxGrad") ? box_type : real_type_};
    if (Is("Argmax")) output_types.push_back("int64");
  }

  // Returns the shape of the boxes' rows.
  Dims AddBoxes(int64_t images, int64_t levels, const std::string& type) {
    enum { kPadded, kPaddedWithCounts, kIndices, kCounts, kColumn, kSingle };
    const int64_t form = Number(kPadded, kSingle), count = Size(1, 12);
    const Dims rows = form <= kPaddedWithCounts ? Dims{images, count} : Dims{count};
    inputs.push_back({Tensor::kReal, rows, type, form == kColumn ? 2 : 40});
    inputs.back().dims.push_back(form == kColumn ? 5 : 4);
    attributes.Set("Tboxes", {type});
    const auto add = [&](const char* name, bool given, const Dims& dims, int64_t typical) {
      attributes.Set(name, std::vector<std::string>(given, index_type_));
      if (given) inputs.push_back({Tensor::kIndex, dims, index_type_, typical});
    };
    add("Tindices", form == kIndices, rows, images - 1);
    add("Tcounts", form == kPaddedWithCounts || form == kCounts, {images}, count);
    add("Tlevels", data_.ConsumeBool(), rows, levels - 1);
    return rows;
  }

  FuzzedDataProvider& data_;
  const std::string op_;
  bool channels_first_;
  std::string real_type_;
  std::string index_type_;
};

}  // namespace tf_roi::fuzz

#endif  // TF_ROI_CC_TESTING_CPU_FUZZ_CALLS_H_
