// Convolution of any window as plain products: each block of pixels gathers what its taps read into
// rows of a matrix that stays in cache.
#pragma once

#include "core/device.h"
#include "kernels/conv.h"
#include "kernels/cpu/filter.h"

namespace unet::kernels::cpu {

void direct_forward(Device& device, const Convolution& conv, ConstView x, const Filter& filter,
                    const Epilogue& epilogue, View y);

void direct_input_grad(Device& device, const Convolution& conv, ConstView dy, const Filter& filter,
                       const Epilogue& epilogue, View dx);

/// Leaves dw's rows of padding alone.
void direct_weight_grad(Device& device, const Convolution& conv, ConstView x, ConstView dy,
                        GradView dw);

}  // namespace unet::kernels::cpu
