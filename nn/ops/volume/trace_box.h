#pragma once

#include "core/op.h"
#include "core/volume/volume.h"

namespace unet {

/// Op::trace() for an op that moves a box over volumes.
inline void trace_box(const Op& op, const Tensor& output, const Index3& size,
                      const Index3& stride) {
  op.trace(output, {{"size0", size[0]},
                    {"size1", size[1]},
                    {"size2", size[2]},
                    {"stride0", stride[0]},
                    {"stride1", stride[1]},
                    {"stride2", stride[2]}});
}

}  // namespace unet
