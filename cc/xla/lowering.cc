// Compiles every op to a custom call, which runs the same operator and backend as its OpKernel.
//
// A dimension that depends on data, such as the number of boxes after non-max suppression, is
// padded by XLA to a bound. The padding is set to zeros here, or to blanks for scores, which every
// operator takes as input that adds nothing to a result. The results get their true sizes back.
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cc/xla/lean_headers.h"

#include "absl/strings/str_cat.h"
#include "tensorflow/compiler/tf2xla/shape_util.h"
#include "tensorflow/compiler/tf2xla/xla_op_registry.h"
#include "xla/ffi/api/api.h"
#include "xla/hlo/builder/lib/constants.h"
#include "xla/hlo/builder/xla_builder.h"

#include "cc/operator/operator.h"
#include "cc/tensorflow/attributes.h"
#include "cc/tensorflow/status.h"
#include "cc/xla/dynamic_dims.h"
#include "cc/xla/protocol.h"

// Its header needs more of XLA than TensorFlow's wheel ships.
namespace xla::ffi {
const XLA_FFI_Api* GetXlaFfiApi();
}

// In libtf_roi.so. A build without CUDA lacks the second.
extern "C" XLA_FFI_Error* TfRoiCpuHandler(XLA_FFI_CallFrame*);
extern "C" [[gnu::weak]] XLA_FFI_Error* TfRoiCudaHandler(XLA_FFI_CallFrame*);

namespace tf_roi {
namespace {

using tensorflow::XlaOpKernelContext;

// One node on its way to a custom call.
class Lowering {
 public:
  Lowering(XlaOpKernelContext* context, const Operator& op)
      : context_(context),
        node_(context->op_kernel()),
        op_(op),
        attributes_(ToAttributes(node_.def())) {}

  absl::Status Run() {
    for (int input = 0; input < context_->num_inputs(); ++input) {
      TF_RETURN_IF_ERROR(input < op_.shape_inputs() ? AddShape(input) : AddOperand(input));
    }
    TF_RETURN_IF_ERROR(CheckMapsAreStatic());
    const DynamicDims dynamic(op_, shapes_, dynamic_);
    std::vector<Shape> shapes;
    TF_RETURN_IF_ERROR(ToTensorFlow(op_.Infer(dynamic.shapes(), &shapes)));
    for (size_t dim = 0; dim < dynamic_.size(); ++dim) Pad(dynamic, dim);
    GivePaddingToLastCount();
    AddTrueSizes();
    std::vector<xla::XlaOp> results;
    TF_RETURN_IF_ERROR(EmitCall(shapes, &results));
    RestoreDynamicDims(dynamic, &results);
    for (size_t i = 0; i < results.size(); ++i) context_->SetOutput(i, results[i]);
    return absl::OkStatus();
  }

 private:
  absl::Status AddShape(int input) {
    std::vector<int64_t> dims;
    std::vector<bool> is_dynamic;
    TF_RETURN_IF_ERROR(
        context_->ConstantInputAsIntVector(input, &dims, xla::ValueInferenceMode::kUpperBound));
    TF_RETURN_IF_ERROR(context_->ResolveInputDynamismIntoPredVector(input, &is_dynamic));
    for (int axis = 0; axis < static_cast<int>(dims.size()); ++axis) {
      if (dims[axis] < 0) {
        return absl::InvalidArgumentError(
            absl::StrCat("a size holds ", dims[axis], ", but must not be negative"));
      }
      if (!is_dynamic[axis]) continue;
      const xla::XlaOp size =
          xla::Reshape(xla::Slice(context_->Input(input), {axis}, {axis + 1}, {1}), {});
      dynamic_.push_back({input, axis});
      sizes_.push_back(xla::ConvertElementType(size, xla::S32));
    }
    shapes_.emplace_back(dims);
    return absl::OkStatus();
  }

  absl::Status AddOperand(int input) {
    TF_ASSIGN_OR_RETURN(const xla::Shape shape, context_->InputXlaShape(input));
    const std::vector<int64_t> dims(shape.dimensions().begin(), shape.dimensions().end());
    xla::XlaOp operand = context_->Input(input);
    for (int axis = 0; axis < static_cast<int>(dims.size()); ++axis) {
      if (!shape.is_dynamic_dimension(axis)) continue;
      dynamic_.push_back({input, axis});
      sizes_.push_back(xla::GetDimensionSize(operand, axis));
      operand = xla::RemoveDynamicDimension(operand, axis);
    }
    operands_.push_back(operand);
    operand_shapes_.push_back(RowMajor(shape.element_type(), dims));
    shapes_.emplace_back(dims);
    return absl::OkStatus();
  }

  // Brings a dimension to the length that it has in the call, and fills what is past its true size.
  void Pad(const DynamicDims& dynamic, size_t dim) {
    const auto [input, axis] = dynamic_[dim];
    std::vector<int64_t> dims = shapes_[input].dims();
    const int64_t bound = std::exchange(dims[axis], dynamic.Length(dim));
    shapes_[input] = Shape(dims);
    if (input < op_.shape_inputs()) return;
    xla::XlaOp& operand = operands_[input - op_.shape_inputs()];
    xla::Shape& shape = operand_shapes_[input - op_.shape_inputs()];
    shape = RowMajor(shape.element_type(), dims);
    const auto make_blank =
        xla::primitive_util::IsIntegralType(shape.element_type()) ? xla::MinValue : xla::NanValue;
    const auto make_padding = op_.PadsWithBlanks(input) ? make_blank : xla::Zero;
    const xla::XlaOp value = make_padding(context_->builder(), shape.element_type());
    if (dims[axis] != bound) operand = xla::PadInDim(operand, value, axis, 0, dims[axis] - bound);
    xla::XlaOp padding = xla::Broadcast(value, dims);
    if (dynamic.Broadcasts(dim)) {
      std::vector<int64_t> axes(dims.size());
      std::iota(axes.begin(), axes.end(), 0);
      const xla::XlaOp copies =
          xla::BroadcastInDim(xla::SliceInDim(operand, 0, 1, 1, axis), dims, axes);
      padding = xla::Select(IsOne(sizes_[dim]), copies, padding);
    }
    const xla::XlaOp place = xla::Iota(context_->builder(), RowMajor(xla::S32, dims), axis);
    operand = xla::Select(xla::Lt(place, sizes_[dim]), operand, padding);
  }

  void AddTrueSizes() {
    if (dynamic_.empty()) return;
    std::vector<int64_t> places;
    std::vector<xla::XlaOp> sizes;
    for (size_t dim = 0; dim < dynamic_.size(); ++dim) {
      places.insert(places.end(), {dynamic_[dim].input, dynamic_[dim].axis});
      sizes.push_back(xla::Reshape(sizes_[dim], {1}));
    }
    attributes_.Set(kDynamicDimsKey, AsTexts(places));
    operands_.push_back(xla::ConcatInDim(context_->builder(), sizes, 0));
    operand_shapes_.push_back(RowMajor(xla::S32, {static_cast<int64_t>(sizes.size())}));
  }

  absl::Status CheckMapsAreStatic() const {
    for (const DynamicDim& dim : dynamic_) {
      if (!op_.IsMapSide(dim.input, shapes_[dim.input], dim.axis)) continue;
      return absl::UnimplementedError(
          "the height or width of a map depends on data, but under XLA must be known when the "
          "program is compiled. Pad the map to a fixed size, or pass jit_compile=False");
    }
    return absl::OkStatus();
  }

  void GivePaddingToLastCount() {
    const std::optional<CountedRows> counted = op_.FindCountedRows(shapes_);
    if (!counted) return;
    const int counts = counted->counts;
    xla::XlaOp& operand = operands_[counts - op_.shape_inputs()];
    const xla::Shape& shape = operand_shapes_[counts - op_.shape_inputs()];
    const xla::XlaOp rows = xla::GetDimensionSize(context_->Input(counted->rows), 0);
    const xla::XlaOp padding = xla::ScalarLike(rows, shapes_[counted->rows][0]) - rows;
    const xla::XlaOp image = xla::Iota(context_->builder(), shape, 0);
    const xla::XlaOp takes =
        xla::And(xla::Eq(image, xla::ScalarLike(image, shapes_[counts][0] - 1)),
                 xla::Ge(operand, xla::ScalarLike(operand, 0)));
    operand = xla::Select(takes, operand + xla::ConvertElementType(padding, shape.element_type()),
                          operand);
  }

  absl::Status EmitCall(const std::vector<Shape>& shapes, std::vector<xla::XlaOp>* results) {
    for (int input = 0; input < op_.shape_inputs(); ++input) {
      attributes_.Set(ShapeInputKey(input), AsTexts(shapes_[input].dims()));
    }
    std::vector<xla::Shape> result_shapes;
    for (size_t i = 0; i < shapes.size(); ++i) {
      TF_RETURN_IF_ERROR(ToTensorFlow(CheckAddressable(shapes[i])));
      result_shapes.push_back(RowMajor(context_->output_xla_type(i), shapes[i].dims()));
    }
    const bool single = shapes.size() == 1;
    const xla::XlaOp call = xla::CustomCallWithLayout(
        context_->builder(), kCustomCallTarget, operands_,
        single ? result_shapes[0] : xla::ShapeUtil::MakeTupleShape(result_shapes), operand_shapes_,
        absl::StrCat("{op = \"", node_.type_string(), "\", attributes = \"", attributes_.ToText(),
                     "\"}"),
        /*has_side_effect=*/false, /*output_operand_aliasing=*/{}, /*literal=*/nullptr,
        xla::CustomCallSchedule::SCHEDULE_NONE, xla::CustomCallApiVersion::API_VERSION_TYPED_FFI);
    for (size_t i = 0; i < shapes.size(); ++i)
      results->push_back(single ? call : xla::GetTupleElement(call, i));
    return absl::OkStatus();
  }

  void RestoreDynamicDims(const DynamicDims& dynamic, std::vector<xla::XlaOp>* results) const {
    std::map<std::pair<int, int>, xla::XlaOp> sizes;
    for (size_t dim = 0; dim < dynamic_.size(); ++dim) {
      for (const auto [output, axis] : dynamic.Heirs(dim)) {
        const auto [size, is_first] = sizes.insert({{output, axis}, sizes_[dim]});
        if (!is_first) size->second = xla::Select(IsOne(size->second), sizes_[dim], size->second);
      }
    }
    for (const auto& [place, size] : sizes) {
      (*results)[place.first] = xla::SetDimensionSize((*results)[place.first], size, place.second);
    }
  }

  static xla::XlaOp IsOne(xla::XlaOp size) { return xla::Eq(size, xla::ScalarLike(size, 1)); }

  static std::vector<std::string> AsTexts(const std::vector<int64_t>& numbers) {
    std::vector<std::string> texts;
    for (const int64_t number : numbers) texts.push_back(std::to_string(number));
    return texts;
  }

  static xla::Shape RowMajor(xla::PrimitiveType type, const std::vector<int64_t>& dims) {
    return xla::ShapeUtil::MakeShapeWithDescendingLayout(type, dims);
  }

  XlaOpKernelContext* const context_;
  const tensorflow::OpKernel& node_;
  const Operator& op_;
  Attributes attributes_;
  std::vector<Shape> shapes_;  // Of all inputs, at their bounds.
  std::vector<xla::XlaOp> operands_;
  std::vector<xla::Shape> operand_shapes_;
  std::vector<DynamicDim> dynamic_;
  std::vector<xla::XlaOp> sizes_;  // The true one of each.
};

class XlaKernel : public tensorflow::XlaOpKernel {
 public:
  explicit XlaKernel(tensorflow::OpKernelConstruction* context) : XlaOpKernel(context) {
    OP_REQUIRES_OK(context,
                   ToTensorFlow(MakeOperator(type_string(), ToAttributes(context->def()), &op_)));
  }

  void Compile(XlaOpKernelContext* context) override {
    OP_REQUIRES_OK(context, Lowering(context, *op_).Run());
  }

 private:
  std::unique_ptr<Operator> op_;
};

bool Register(const char* device, const char* platform, XLA_FFI_Handler* handler) {
  if (!handler || xla::ffi::Ffi::RegisterStaticHandler(xla::ffi::GetXlaFfiApi(), kCustomCallTarget,
                                                       platform, handler)) {
    return false;
  }
  // Straight onto the compilation device, since REGISTER_XLA_OP is ignored once any op has run.
  for (const OperatorEntry* entry : AllOperators()) {
    if (entry->make()->is_for_host()) continue;
    tensorflow::kernel_factory::OpKernelRegistrar(
        tensorflow::KernelDefBuilder(entry->name).Device(device).Build(), "tf_roi::XlaKernel",
        [](tensorflow::OpKernelConstruction* context) -> tensorflow::OpKernel* {
          return new XlaKernel(context);
        });
  }
  return true;
}

// Only XLA's own registry says which inputs are constants. No device has this name, so these
// entries add no second kernel.
bool DeclareConstantInputs() {
  for (const OperatorEntry* entry : AllOperators()) {
    const char* argument = entry->make()->shape_argument();
    if (!argument) continue;
    tensorflow::XlaOpRegistrar(tensorflow::XlaOpRegistrationBuilder::Name(entry->name)
                                   .Device("TF_ROI_NO_DEVICE")
                                   .CompileTimeConstantInput(argument)
                                   .Build(nullptr));
  }
  return true;
}

const bool declared = DeclareConstantInputs();
const bool on_cpu = Register(tensorflow::DEVICE_CPU_XLA_JIT, "Host", TfRoiCpuHandler);
const bool on_gpu = Register(tensorflow::DEVICE_GPU_XLA_JIT, "CUDA", TfRoiCudaHandler);

}  // namespace
}  // namespace tf_roi
