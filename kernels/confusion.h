#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// Adds one to counts[label, prediction] for each pixel where both are classes. counts: I64 [K, K].
void confusion(Stream& stream, ConstView predictions, ConstView labels, View counts);

namespace cpu {
void confusion(ConstView predictions, ConstView labels, View counts);
}
namespace cuda {
void confusion(Stream& stream, ConstView predictions, ConstView labels, View counts);
}

}  // namespace unet::kernels
