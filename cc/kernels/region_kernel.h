// The OpKernel of every region op on every device: validate, allocate, call a backend.
#ifndef TF_ROI_CC_KERNELS_REGION_KERNEL_H_
#define TF_ROI_CC_KERNELS_REGION_KERNEL_H_

#include <vector>

#include "cc/kernels/tensors.h"
#include "cc/ops/attributes.h"

namespace tf_roi {

// `Device::Run(context, function)` calls `function` with that device's last backend argument.
// `Settings` picks the operator, among the overloads of ReadSettings and RunRegions.
template <typename Device, typename Settings, Pass kPass>
class RegionKernel : public tensorflow::OpKernel {
 public:
  explicit RegionKernel(OpKernelConstruction* context) : OpKernel(context) {
    OP_REQUIRES_OK(context, ReadRegionSettings(*context, &region_settings_));
    OP_REQUIRES_OK(context, ReadRegionInputs(*context, kPass, &inputs_));
    OP_REQUIRES_OK(context, ReadSettings(*context, kPass, &settings_));
    dtype_ = ToDtype(kPass == Pass::kBackward ? output_type(0) : input_type(0));
  }

  void Compute(OpKernelContext* context) override {
    RegionProblem problem;
    std::vector<Level> levels;
    OP_REQUIRES_OK(context, Prepare(context, &problem, &levels));
    OP_REQUIRES_OK(context, ToTensorFlow(Device::Run(context, [&](const auto& backend) {
                     return RunRegions(kPass, problem, settings_, backend);
                   })));
  }

 private:
  absl::Status Prepare(OpKernelContext* context, RegionProblem* problem,
                       std::vector<Level>* levels) const {
    std::vector<Shape> input_shapes(context->num_inputs());
    for (int i = 0; i < context->num_inputs(); ++i) {
      if (kPass == Pass::kBackward && i < inputs_.num_levels) {
        TF_RETURN_IF_ERROR(ReadShape("feature_shapes", context->input(i), &input_shapes[i]));
      } else {
        input_shapes[i] = ShapeOf(context->input(i));
      }
    }
    const RegionShapes shapes = inputs_.Name(std::move(input_shapes));
    RegionSignature signature;
    TF_RETURN_IF_ERROR(ToTensorFlow(CheckRegionShapes(region_settings_, shapes, &signature)));
    *problem = DescribeRegionProblem(dtype_, region_settings_, shapes, signature, levels);

    problem->boxes.coordinates = context->input(inputs_.boxes).data();
    if (const auto batch = inputs_.box_indices ? inputs_.box_indices : inputs_.boxes_per_image) {
      problem->boxes.batch = IndicesOf(context->input(*batch));
    }
    if (inputs_.levels) problem->boxes.levels = IndicesOf(context->input(*inputs_.levels));
    if (inputs_.winners) problem->winners = context->input(*inputs_.winners).data();

    if (kPass == Pass::kBackward) {
      problem->crops = context->input(*inputs_.crops_gradient).data();
      for (int i = 0; i < inputs_.num_levels; ++i) {
        TF_RETURN_IF_ERROR(AllocateOutput(context, i, shapes.features[i], &(*levels)[i].data));
      }
      return absl::OkStatus();
    }
    for (int i = 0; i < inputs_.num_levels; ++i) (*levels)[i].data = context->input(i).data();
    for (int i = 0; i < num_outputs(); ++i) {
      void** data = output_type(i) == tensorflow::DT_INT64 ? &problem->winners : &problem->crops;
      TF_RETURN_IF_ERROR(AllocateOutput(context, i, signature.crops, data));
    }
    return absl::OkStatus();
  }

  RegionSettings region_settings_;
  RegionInputs inputs_;
  Settings settings_;
  Dtype dtype_;
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_KERNELS_REGION_KERNEL_H_
