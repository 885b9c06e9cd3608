#pragma once

#include "core/device.h"
#include "kernels/conv.h"

namespace unet::kernels::cpu {

// See kernels/conv.h. Results do not depend on the number of threads.

void conv_forward(Device& device, const Convolution& conv, ConstView x, ConstView w,
                  const Epilogue& epilogue, View y);
void conv_input_grad(Device& device, const Convolution& conv, ConstView dy, ConstView w,
                     GradView dx);
void conv_weight_grad(Device& device, const Convolution& conv, ConstView x, ConstView dy,
                      GradView dw);

// See kernels/resize_conv.h.

void resize_conv_forward(Device& device, ConstView x, ConstView skip, ConstView w,
                         const Epilogue& epilogue, View y);
void resize_conv_input_grad(Device& device, int64_t split, ConstView dy, ConstView w, GradView dx,
                            GradView dskip);
void resize_conv_weight_grad(Device& device, ConstView x, ConstView skip, ConstView dy,
                             GradView dw);

}  // namespace unet::kernels::cpu
