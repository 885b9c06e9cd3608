#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// Copies between fp32 and a 16-bit type, either way, or within one type. It rounds to nearest,
/// ties to even. Both views hold the same number of elements.
void cast(Stream& stream, ConstView from, View to);

/// The same into a gradient, which may be added to.
void accumulate(Stream& stream, ConstView from, GradView to);

}  // namespace unet::kernels
