// Boxes of [B, N, columns], in which each image's rows past its count are padding.
#ifndef TF_ROI_CC_CORE_PADDED_BOXES_H_
#define TF_ROI_CC_CORE_PADDED_BOXES_H_

#include "cc/core/dtype.h"
#include "cc/core/status.h"

namespace tf_roi {

struct PaddedBoxes {
  const void* coordinates;
  int64_t images;
  int64_t rows;
  IndexArray counts;  // Optional.
  int columns = 4;

  // -1 for a count that is out of range.
  TF_ROI_INLINE int64_t RealRows(int64_t image) const {
    const int64_t count = counts.data ? counts[image] : rows;
    return count >= 0 && count <= rows ? count : -1;
  }

  template <typename Real>
  TF_ROI_INLINE const Real* Row(int64_t image, int64_t row) const {
    return static_cast<const Real*>(coordinates) + columns * (image * rows + row);
  }

  // Only for counts in host memory.
  Status CheckCounts(const char* name) const {
    for (int64_t image = 0; counts.data && image < images; ++image) {
      if (RealRows(image) >= 0) continue;
      return Error(Status::kBadData, name, "[", image, "] is ", counts[image],
                   ", but must be from 0 to ", rows, ", the rows of each image");
    }
    return {};
  }
};

template <typename Real>
std::string ShowBox(const Real* box, int columns) {
  std::ostringstream text;
  for (int i = 0; i < columns; ++i) text << (i ? ", " : "[") << box[i];
  return text.str() + "]";
}

// `place` is the row as the user would index it.
template <typename Real, typename... Place>
Status NotFinite(const Real* box, int columns, const Place&... place) {
  return Error(Status::kBadData, place..., " is ", ShowBox(box, columns),
               ", but its edges must be finite, and so must twice its area");
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_PADDED_BOXES_H_
