// The OpKernel of every op on every device: validate, allocate, call a backend.
#ifndef TF_ROI_CC_TENSORFLOW_OP_KERNEL_H_
#define TF_ROI_CC_TENSORFLOW_OP_KERNEL_H_

#include <memory>
#include <vector>

#include "cc/operator/operator.h"
#include "cc/tensorflow/attributes.h"
#include "cc/tensorflow/tensors.h"

namespace tf_roi {

// `Device::Run(context, function)` calls `function` with that device's backend.
// `Device::ResultAllocator(usual, bytes)` picks the allocator of a result.
template <typename Device>
class Kernel : public tensorflow::OpKernel {
 public:
  explicit Kernel(OpKernelConstruction* context) : OpKernel(context) {
    OP_REQUIRES_OK(context,
                   ToTensorFlow(MakeOperator(type_string(), ToAttributes(context->def()), &op_)));
  }

  void Compute(OpKernelContext* context) override {
    Call call;
    OP_REQUIRES_OK(context, Prepare(context, &call));
    const auto run = [&](Backend backend) { return op_->Run(call, backend); };
    OP_REQUIRES_OK(context, ToTensorFlow(Device::Run(context, run)));
  }

 private:
  absl::Status Prepare(OpKernelContext* context, Call* call) const {
    call->shapes.resize(num_inputs());
    call->inputs.resize(num_inputs());
    for (int i = 0; i < num_inputs(); ++i) {
      const Tensor& input = context->input(i);
      call->inputs[i] = input.data();
      if (i < op_->shape_inputs()) {
        TF_RETURN_IF_ERROR(ReadShape(op_->shape_argument(), input, &call->shapes[i]));
      } else {
        call->shapes[i] = ShapeOf(input);
      }
    }
    std::vector<Shape> shapes;
    TF_RETURN_IF_ERROR(ToTensorFlow(op_->Infer(call->shapes, &shapes)));
    call->outputs.resize(num_outputs());
    for (int i = 0; i < num_outputs(); ++i) {
      TF_RETURN_IF_ERROR(AllocateOutput<Device>(context, i, shapes[i], &call->outputs[i]));
    }
    return absl::OkStatus();
  }

  std::unique_ptr<Operator> op_;
};

// No kernel constrains a type, since the backends take every type that the ops allow.
template <typename Device>
bool RegisterKernels(const char* device_type) {
  for (const OperatorEntry* entry : AllOperators()) {
    const std::unique_ptr<Operator> op = entry->make();
    if (op->is_for_host() && !Device::kIsHost) continue;
    tensorflow::KernelDefBuilder builder(entry->name);
    builder.Device(device_type);
    if (const char* argument = op->shape_argument()) builder.HostMemory(argument);
    tensorflow::kernel_factory::OpKernelRegistrar(
        builder.Build(), "tf_roi::Kernel",
        [](OpKernelConstruction* context) -> tensorflow::OpKernel* {
          return new Kernel<Device>(context);
        });
  }
  return true;
}

}  // namespace tf_roi

#endif  // TF_ROI_CC_TENSORFLOW_OP_KERNEL_H_
