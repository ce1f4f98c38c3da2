// What the FFI handlers share. They use XLA's header-only interface, and nothing of TensorFlow.
#ifndef TF_ROI_CC_XLA_HANDLER_H_
#define TF_ROI_CC_XLA_HANDLER_H_

#include <string_view>
#include <vector>

#include "xla/ffi/api/ffi.h"

#include "cc/operator/operator.h"
#include "cc/xla/protocol.h"

namespace tf_roi {

namespace ffi = xla::ffi;

// A handler adds its device's context to these.
inline auto BindOperands() {
  return ffi::Ffi::Bind()
      .Attr<std::string_view>("op")
      .Attr<std::string_view>("attributes")
      .RemainingArgs()
      .RemainingRets();
}

inline ffi::Error ToFfi(const Status& status) {
  if (status.ok()) return ffi::Error::Success();
  return {status.code == Status::kOutOfMemory ? ffi::ErrorCode::kResourceExhausted
          : status.code == Status::kInternal  ? ffi::ErrorCode::kInternal
                                              : ffi::ErrorCode::kInvalidArgument,
          status.message};
}

// `sizes` is in host memory.
inline Status CheckTrueShapes(std::string_view name, const Attributes& attributes, Call call,
                              const std::vector<int64_t>& places, const int32_t* sizes) {
  call.padded_shapes = call.shapes;
  for (size_t i = 0; i < places.size(); i += 2) {
    std::vector<int64_t> dims = call.shapes[places[i]].dims();
    dims[places[i + 1]] = sizes[i / 2];
    call.shapes[places[i]] = Shape(dims);
  }
  std::unique_ptr<Operator> op;
  std::vector<Shape> outputs;
  TF_ROI_RETURN_IF_ERROR(MakeOperator(name, attributes, &op));
  TF_ROI_RETURN_IF_ERROR(op->Infer(call.shapes, &outputs));
  return op->CheckTrueSizes(call);
}

inline ffi::Error RunCustomCall(std::string_view op, std::string_view text,
                                ffi::RemainingArgs operands, ffi::RemainingRets results,
                                Backend backend) {
  const auto shape_of = [](const ffi::AnyBuffer& buffer) {
    return Shape({buffer.dimensions().begin(), buffer.dimensions().end()});
  };
  const Attributes attributes = Attributes::FromText(text);
  Call call;
  for (std::vector<int64_t> dims; attributes.Get(ShapeInputKey(call.shapes.size()), &dims).ok();) {
    call.shapes.emplace_back(dims);
    call.inputs.push_back(nullptr);
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    const auto operand = operands.get<ffi::AnyBuffer>(i);
    if (operand.has_error()) return operand.error();
    call.shapes.push_back(shape_of(*operand));
    call.inputs.push_back(operand->untyped_data());
  }
  std::vector<Shape> output_shapes;
  for (size_t i = 0; i < results.size(); ++i) {
    auto result = results.get<ffi::AnyBuffer>(i);
    if (result.has_error()) return result.error();
    output_shapes.push_back(shape_of(**result));
    call.outputs.push_back((*result)->untyped_data());
  }
  if (std::vector<int64_t> places; attributes.Get(kDynamicDimsKey, &places).ok()) {
    const auto* sizes = static_cast<const int32_t*>(call.inputs.back());
    call.inputs.pop_back();
    call.shapes.pop_back();
    // A GPU's sizes cannot be read without waiting for it.
    if (std::holds_alternative<const cpu::ThreadPool*>(backend)) {
      const Status status = CheckTrueShapes(op, attributes, call, places, sizes);
      if (!status.ok()) return ToFfi(status);
    }
  }
  return ToFfi(RunByName(op, attributes, call, output_shapes, backend));
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_XLA_HANDLER_H_
