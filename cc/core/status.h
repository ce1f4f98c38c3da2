// How the code below the OpKernels reports a failure, without TensorFlow.
#ifndef TF_ROI_CC_CORE_STATUS_H_
#define TF_ROI_CC_CORE_STATUS_H_

#include <sstream>
#include <string>

namespace tf_roi {

struct [[nodiscard]] Status {
  enum Code {
    kOk,
    kBadSignature,  // Shapes or settings are wrong, which tracing can show.
    kBadData,       // Only the values show it.
    kOutOfMemory,
    kInternal,
  };

  Code code = kOk;
  std::string message = {};

  bool ok() const { return code == kOk; }
};

template <typename... Parts>
Status Error(Status::Code code, const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  return {code, message.str()};
}

template <typename... Parts>
Status BadSignature(const Parts&... parts) {
  return Error(Status::kBadSignature, parts...);
}

#define TF_ROI_RETURN_IF_ERROR(...)                                              \
  do {                                                                           \
    if (::tf_roi::Status failure = (__VA_ARGS__); !failure.ok()) return failure; \
  } while (false)

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_STATUS_H_
