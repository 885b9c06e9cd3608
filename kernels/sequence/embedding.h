#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

// ids: I64, one for each pixel of y. table: a row for each id, in the activations' type.

/// y = table[ids]. An id outside the table gives NaN.
void embedding(Stream& stream, ConstView ids, ConstView table, View y);

/// Adds each pixel of dy to its id's row of `dtable`, which is fp32, but for the id `padding`.
/// Equal ids are summed in their order, with no atomics. Finding them compares each id with the
/// others.
void embedding_backward(Stream& stream, ConstView ids, int64_t padding, ConstView dy, View dtable);

}  // namespace unet::kernels
