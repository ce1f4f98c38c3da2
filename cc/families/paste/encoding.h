// The problems of writing masks as COCO's text, which only the host does.
#ifndef TF_ROI_CC_FAMILIES_PASTE_ENCODING_H_
#define TF_ROI_CC_FAMILIES_PASTE_ENCODING_H_

#include "cc/families/paste/geometry.h"

namespace tf_roi {

// The masks' texts follow each other, and zeros follow them. What exceeds the capacity is left out,
// but the lengths are whole. So a caller can try again with enough room.
struct MaskTexts {
  int64_t capacity;
  uint8_t* text;
  int64_t* lengths;
};

struct EncodeMasksProblem {
  PasteProblem paste;  // With a threshold, and without planes.
  MaskTexts texts;
};

struct EncodeBitmapsProblem {
  const uint8_t* bitmaps;  // Any pixel but 0 is set.
  int64_t count;
  int height, width;
  MaskTexts texts;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_FAMILIES_PASTE_ENCODING_H_
