// COCO's text for a mask.
//
// Pixels are counted down each column, and runs of them are clear and set in turn. From the fourth
// on, a run is stated as its difference from the one before last. Each such number is signed, and
// is written five bits to a character, lowest first.
#ifndef TF_ROI_CC_CORE_RUN_LENGTHS_H_
#define TF_ROI_CC_CORE_RUN_LENGTHS_H_

#include <string>
#include <vector>

#include "cc/core/base.h"

namespace tf_roi {

// Where each run of set pixels begins and ends, in rising order.
using RunBounds = std::vector<int64_t>;

namespace run_lengths {

constexpr int kBits = 5, kDigit = 31, kSign = 16, kGoesOn = 32;
constexpr int64_t kMostPixels = int64_t{1} << 32;

inline std::string Write(const RunBounds& bounds, int64_t pixels) {
  const size_t runs = bounds.size() + (bounds.empty() || bounds.back() < pixels);
  std::string text;
  int64_t position = 0, earlier[2] = {};
  for (size_t run = 0; run < runs; ++run) {
    const int64_t length = (run < bounds.size() ? bounds[run] : pixels) - position;
    int64_t number = length - earlier[run % 2];
    position += length;
    if (run > 0) earlier[run % 2] = length;
    for (; number < -kSign || number >= kSign; number >>= kBits) {
      text += static_cast<char>('0' + kGoesOn + (number & kDigit));
    }
    text += static_cast<char>('0' + (number & kDigit));
  }
  return text;
}

// Returns the number of pixels, or -1 if the text is no mask.
inline int64_t Read(const uint8_t* text, int64_t size, RunBounds* bounds) {
  bounds->resize(size);
  int64_t* next = bounds->data();
  int64_t position = 0, last = 0, before_last = 0;
  for (const uint8_t* end = text + size; text < end;) {
    int64_t number = 0, place = 1;
    unsigned digit = *text++ - '0';
    for (; digit >= kGoesOn; digit = *text++ - '0') {
      if (digit > kGoesOn + kDigit || text == end || place > kMostPixels) return -1;
      number += (digit & kDigit) * place;
      place <<= kBits;
    }
    const int64_t length = before_last + number + (int64_t{digit ^ kSign} - kSign) * place;
    position += length;
    if (length < 0 || position > kMostPixels) return -1;
    before_last = last;
    last = next == bounds->data() ? 0 : length;
    *next++ = position;
  }
  bounds->resize((next - bounds->data()) / 2 * 2);
  return position;
}

}  // namespace run_lengths
}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_RUN_LENGTHS_H_
