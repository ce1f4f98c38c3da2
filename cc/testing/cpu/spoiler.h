// Turns a fuzzer's bytes into changes to a valid call. Bytes that were read as shapes and
// attributes directly would hardly ever reach a kernel. Nothing here knows any op.
#ifndef TF_ROI_CC_TESTING_CPU_SPOILER_H_
#define TF_ROI_CC_TESTING_CPU_SPOILER_H_

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>
#include <string>
#include <vector>

#include "cc/testing/cpu/request.h"

namespace tf_roi::fuzz {

class Spoiler {
 public:
  // `seeds` are the valid calls of one op.
  Spoiler(FuzzedDataProvider& data, const std::vector<Request>& seeds)
      : data_(data), seeds_(seeds), call_(Pick(seeds)) {}

  // An input's data is then a pattern, to be repeated or cut to the size of its shape.
  Request Spoil() && {
    for (int64_t changes = Number(1, 6); changes > 0; --changes) {
      const int64_t kind = Number(0, 15);
      if (kind < 4) {
        ResizeEverywhere();
      } else if (kind < 8) {
        BorrowSetting();
      } else if (kind < 14) {
        SpoilValues(Pick(call_.inputs));
      } else if (kind < 15) {
        SpoilShape(Pick(call_.inputs).dims);
      } else {
        SpoilSetting();
      }
    }
    return std::move(call_);
  }

 private:
  using Dims = std::vector<int64_t>;
  using Texts = std::vector<std::string>;

  int64_t Number(int64_t low, int64_t high) { return data_.ConsumeIntegralInRange(low, high); }

  template <typename Items>
  auto Pick(Items& items) -> decltype(*items.begin()) {
    return *std::next(items.begin(), Number(0, items.size() - 1));
  }

  int64_t Size() {
    if (Number(0, 15) < 15) return Number(0, data_.ConsumeBool() ? 9 : 70);
    return data_.PickValueInArray<int64_t>(
        {130, 1024, 4096, 4097, 1 << 16, 1 << 27, INT32_MAX, int64_t{1} << 40, INT64_MAX});
  }

  // The types and counts of tensors are TensorFlow's to get right, so they are never spoilt.
  Texts SettingNames() const {
    Texts names;
    for (const auto& [name, values] : call_.attributes.all()) {
      if (name[0] != 'T' && name.rfind("num_", 0) != 0) names.push_back(name);
    }
    return names;
  }

  // Sizes that must agree are equal, so changing all of one value mostly keeps a call valid.
  void ResizeEverywhere() {
    const Dims& dims = Pick(call_.inputs).dims;
    if (dims.empty()) return;
    const int64_t from = Pick(dims), to = Size();
    for (RequestTensor& input : call_.inputs) {
      std::replace(input.dims.begin(), input.dims.end(), from, to);
    }
    if (data_.ConsumeBool()) return;
    for (const std::string& name : SettingNames()) {
      Texts values = call_.attributes.all().at(name);
      std::replace(values.begin(), values.end(), std::to_string(from), std::to_string(to));
      call_.attributes.Set(name, values);
    }
  }

  void SpoilShape(Dims& dims) {
    dims.resize(data_.ConsumeBool() ? dims.size() : Number(0, 11), 1);
    if (!dims.empty()) Pick(dims) = Size();
  }

  void BorrowSetting() {
    const Texts names = SettingNames();
    if (names.empty()) return;
    const std::string& name = Pick(names);
    call_.attributes.Set(name, Pick(seeds_).attributes.all().at(name));
  }

  void SpoilSetting() {
    const Texts names = SettingNames();
    if (names.empty()) return;
    const std::string& name = Pick(names);
    Texts values = call_.attributes.all().at(name);
    if (Number(0, 3) == 3) values.resize(Number(0, 3), "1");
    if (!values.empty()) {
      Pick(values) = data_.ConsumeBool()
                         ? std::to_string(Size())
                         : data_.PickValueInArray<const char*>(
                               {"", "-1", "0.5", "nan", "inf", "1e-300", "1e300", "1e-39", "x"});
    }
    call_.attributes.Set(name, values);
  }

  // Writes one value, again and again at some distance.
  void SpoilValues(RequestTensor& tensor) {
    const int size = tensor.element_bytes();
    if (size == 0) return;
    if (tensor.data.empty()) tensor.data.resize(size);
    const int64_t count = tensor.data.size() / size, step = Number(1, 2 * count);
    const uint64_t bits = MakeBits(tensor.type);
    for (int64_t at = Number(0, count - 1); at < count; at += step) {
      std::memcpy(&tensor.data[at * size], &bits, size);
    }
  }

  uint64_t MakeBits(const std::string& type) {
    const int64_t kind = Number(0, 7);
    if (type == "bool") return kind % 2;
    if (kind == 7 || type == "uint8" || type.back() == '6')
      return data_.ConsumeIntegral<uint64_t>();
    if (type[0] == 'i') return kind == 6 ? Size() : Number(-2, kind < 3 ? 3 : 400);
    const double value =
        kind > 3 ? data_.PickValueInArray<double>({NAN, INFINITY, -INFINITY, 3e38, -3e38, 1e9, -1e9,
                                                   16384, -16385, 1e-40, -1, 1e18, -1e25})
                 : Number(-8, 160) / 4.0;
    const float narrow = static_cast<float>(value);
    uint64_t bits = 0;
    type == "float64" ? std::memcpy(&bits, &value, 8) : std::memcpy(&bits, &narrow, 4);
    return bits;
  }

  FuzzedDataProvider& data_;
  const std::vector<Request>& seeds_;
  Request call_;
};

}  // namespace tf_roi::fuzz

#endif  // TF_ROI_CC_TESTING_CPU_SPOILER_H_
