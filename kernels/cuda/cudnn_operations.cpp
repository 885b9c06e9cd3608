#include "kernels/cuda/cudnn_operations.h"

#include <array>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

namespace unet::kernels::cuda {
namespace {

enum Uid : uint8_t { kX = 1, kW, kY, kBias, kResidual, kFirstVirtual };

/// cuDNN names the same six attributes differently in each pass.
struct PassNames {
  cudnnBackendDescriptorType_t operation;
  Descriptor::Attribute x, w, y, convolution, alpha, beta;
};

constexpr std::array<PassNames, 3> kPassNames{{
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
}};

cudnnDataType_t cudnn_type(DType dtype) {
  if (dtype == DType::kF16) return CUDNN_DATA_HALF;
  return dtype == DType::kBF16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
}

using Integers = std::vector<int64_t>;

/// A call's tensors and window, with two spatial axes for images and three for volumes. cuDNN lists
/// dimensions as N, C and then those, whatever the layout.
struct Geometry {
  Integers x, w, y;
  Integers before, after, stride;

  static Geometry of(const ConvCall& call) {
    const Window& window = call.window;
    const Padding& p = window.padding;
    const Shape& x = call.x;
    const Shape& y = call.y;
    if (!call.slices) {
      return {.x = {x.n, x.c, x.h, x.w},
              .w = {y.c, x.c, window.size, window.size},
              .y = {y.n, y.c, y.h, y.w},
              .before = {p.top, p.left},
              .after = {p.bottom, p.right},
              .stride = {window.stride, window.stride}};
    }
    const auto& [down, across] = *call.slices;
    return {.x = {x.n, x.c, x.h, down.input, across.input},
            .w = {y.c, x.c, window.size, down.size, across.size},
            .y = {y.n, y.c, y.h, down.output(), across.output()},
            .before = {p.top, down.padding(), across.padding()},
            .after = {p.bottom, down.padding(), across.padding()},
            .stride = {window.stride, down.stride, across.stride}};
  }

  Integers bias() const {
    Integers dims(y.size(), 1);
    dims[1] = y[1];
    return dims;
  }
};

/// The strides put the channels last.
Descriptor describe_tensor(int64_t uid, const Integers& dims, DType dtype) {
  Integers strides(dims.size(), 1);
  int64_t stride = dims[1];
  for (size_t axis = dims.size() - 1; axis > 1; --axis)
    strides[axis] = std::exchange(stride, stride * dims[axis]);
  strides[0] = stride;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, uid)
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, uid >= kFirstVirtual)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, cudnn_type(dtype))
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, int64_t{16})
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, dims)
      .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .finalize();
}

Descriptor describe_window(const Geometry& geometry) {
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION)  // The default flips filters.
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, int64_t{std::ssize(geometry.stride)})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, geometry.before)
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, geometry.after)
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, geometry.stride)
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, Integers(geometry.stride.size(), 1))
      .finalize();
}

/// One step after a convolution.
struct Pointwise {
  cudnnPointwiseMode_t mode;
  std::optional<Descriptor> operand;
};

/// In the order that cuDNN's precompiled engines have them.
std::vector<Pointwise> steps_of(const ConvCall& call, const Geometry& geometry) {
  std::vector<Pointwise> steps;
  if (call.fused.residual)
    steps.push_back({CUDNN_POINTWISE_ADD, describe_tensor(kResidual, geometry.y, call.dtype)});
  if (call.fused.bias)
    steps.push_back({CUDNN_POINTWISE_ADD, describe_tensor(kBias, geometry.bias(), call.dtype)});
  if (call.fused.relu) steps.push_back({CUDNN_POINTWISE_RELU_FWD});
  return steps;
}

Descriptor describe_step(const Pointwise& step, const Descriptor& input, const Descriptor& output) {
  Descriptor arithmetic(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  arithmetic.set(CUDNN_ATTR_POINTWISE_MODE, step.mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_DATA_FLOAT);
  if (step.mode == CUDNN_POINTWISE_RELU_FWD) {
    // The default clip is the largest double, which no float holds.
    arithmetic.set(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_PROPAGATE_NAN)
        .set(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, double{std::numeric_limits<float>::max()});
  }
  Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, arithmetic.finalize())
      .link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, input)
      .link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, output);
  if (step.operand) operation.link(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *step.operand);
  return operation.finalize();
}

}  // namespace

Descriptor describe_operations(cudnnHandle_t handle, const ConvCall& call) {
  const Geometry geometry = Geometry::of(call);
  const std::vector<Pointwise> steps = steps_of(call, geometry);
  // Values on their way to y never reach memory, and stay fp32.
  const auto result_after = [&](int64_t done) {
    return done == std::ssize(steps)
               ? describe_tensor(kY, geometry.y, call.dtype)
               : describe_tensor(kFirstVirtual + done, geometry.y, DType::kF32);
  };

  const PassNames& names = kPassNames[static_cast<size_t>(call.pass)];
  Descriptor result = result_after(0);
  std::vector<Descriptor> operations{Descriptor(names.operation)
                                         .link(names.x, describe_tensor(kX, geometry.x, call.dtype))
                                         .link(names.w, describe_tensor(kW, geometry.w, call.dtype))
                                         .link(names.y, result)
                                         .link(names.convolution, describe_window(geometry))
                                         .set(names.alpha, 1.0F)
                                         .set(names.beta, call.adds ? 1.0F : 0.0F)
                                         .finalize()};
  for (const Pointwise& step : steps) {
    const Descriptor input = std::exchange(result, result_after(std::ssize(operations)));
    operations.push_back(describe_step(step, input, result));
  }
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .link(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations)
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, handle)
      .finalize();
}

Descriptor describe_pointers(const ConvOperands& operands, const Buffer& workspace) {
  std::vector<int64_t> uids;
  std::vector<void*> addresses;  // Of inputs and outputs alike.
  for (const auto& [uid, view] : {std::pair(kX, operands.x),
                                  {kW, operands.w},
                                  {kY, operands.y},
                                  {kBias, operands.bias},
                                  {kResidual, operands.residual}}) {
    if (!view) continue;
    uids.push_back(uid);
    addresses.push_back(const_cast<std::byte*>(view.data));
  }
  return Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
      .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, uids)
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, addresses)
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, workspace.as<void>())
      .finalize();
}

}  // namespace unet::kernels::cuda
