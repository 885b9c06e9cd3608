#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// The smooth ones. ReLU is part of an Epilogue.
enum class Activation : uint8_t {
  kGelu,  ///< The exact one, by erf.
  kSilu,
  kSigmoid,
};

/// y may be x.
void activate(Stream& stream, Activation kind, ConstView x, View y);

/// Turns dy, in place, into the gradient of x.
void activate_backward(Stream& stream, Activation kind, ConstView x, View dy);

}  // namespace unet::kernels
