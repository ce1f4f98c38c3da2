// Turns the core's Status into TensorFlow's.
#ifndef TF_ROI_CC_TENSORFLOW_STATUS_H_
#define TF_ROI_CC_TENSORFLOW_STATUS_H_

#include "absl/status/status.h"
#include "absl/strings/cord.h"

#include "cc/core/status.h"

namespace tf_roi {

inline absl::Status ToTensorFlow(const Status& status) {
  switch (status.code) {
    case Status::kOk:
      return absl::OkStatus();
    case Status::kBadSignature: {
      // Eager calls run no shape function. The mark lets Python raise ValueError for them too.
      absl::Status error = absl::InvalidArgumentError(status.message);
      error.SetPayload("tf_roi.bad_signature", absl::Cord(status.message));
      return error;
    }
    case Status::kBadData:
      return absl::InvalidArgumentError(status.message);
    case Status::kOutOfMemory:
      return absl::ResourceExhaustedError(status.message);
    default:
      return absl::InternalError(status.message);
  }
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_TENSORFLOW_STATUS_H_
