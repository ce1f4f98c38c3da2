// Boxes of [B, N, 4], in which each image's rows past its count are padding.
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

  // -1 for a count that is out of range.
  TF_ROI_INLINE int64_t RealRows(int64_t image) const {
    const int64_t count = counts.data ? counts[image] : rows;
    return count >= 0 && count <= rows ? count : -1;
  }

  template <typename Real>
  TF_ROI_INLINE const Real* Row(int64_t image, int64_t row) const {
    return static_cast<const Real*>(coordinates) + 4 * (image * rows + row);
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

// `place` is the row as the user would index it.
template <typename Real, typename... Place>
Status NotFinite(const Real* box, const Place&... place) {
  return Error(Status::kBadData, place..., " is [", box[0], ", ", box[1], ", ", box[2], ", ",
               box[3], "], but its edges must be finite");
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_PADDED_BOXES_H_
