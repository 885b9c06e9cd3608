// Convolution on a GPU: cuDNN does the products, in pieces that it handles well. This part needs no
// CUDA header, so that any build can plan for a GPU.
#pragma once

#include <compare>
#include <set>
#include <string>

#include "core/device.h"
#include "kernels/conv.h"

namespace unet::kernels::cuda {

enum class ConvPass : uint8_t { kForward, kInputGrad, kWeightGrad };

/// The parts of an Epilogue that cuDNN applies before it stores a result.
struct Fused {
  bool bias = false;
  bool residual = false;
  bool relu = false;

  auto operator<=>(const Fused&) const = default;
};

/// One call of cuDNN: all that its choice of engine depends on.
struct ConvCall {
  ConvPass pass = ConvPass::kForward;
  DType dtype = DType::kF32;
  bool tf32 = false;
  bool adds = false;  ///< To what the result already holds.
  Window window;
  Shape x;  ///< With padded channels.
  Shape y;
  Fused fused;
  std::optional<SliceWindow> slices;

  Shape w() const { return {y.c, window.size, slices ? slices->taps() : window.size, x.c}; }
  std::string describe() const;
  auto operator<=>(const ConvCall&) const = default;
};

/// A plan device's attachment: the calls that a real device would have made.
struct PlannedConvCalls {
  explicit PlannedConvCalls(Device& /*device*/) {}
  std::set<ConvCall> calls;
};

/// The one workspace of the device's compute stream.
const Buffer& conv_workspace(Device& device);

// See kernels/conv.h.
void conv_forward(Stream& stream, const Convolution& conv, ConstView x, ConstView w,
                  const Epilogue& epilogue, View y);
void conv_input_grad(Stream& stream, const Convolution& conv, ConstView dy, ConstView w,
                     GradView dx);
void conv_weight_grad(Stream& stream, const Convolution& conv, ConstView x, ConstView dy,
                      GradView dw);

bool is_one_call(const Stream& stream, const Convolution& conv, ConstView x, ConstView y);

/// The forward pass with no epilogue, which may add to y.
void conv_forward_into(Stream& stream, const Convolution& conv, ConstView x, ConstView w,
                       GradView y);

}  // namespace unet::kernels::cuda
