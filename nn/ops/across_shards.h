#pragma once

#include <functional>
#include "core/op.h"
#include "kernels/window.h"

namespace unet {

/// Op::trace() for an op that slides a window.
inline void trace_window(const Op& op, const Tensor& output, const kernels::Window& window,
                         bool relu = false) {
  const kernels::Padding& padding = window.padding;
  op.trace(output, {{"size", window.size},
                    {"stride", window.stride},
                    {"top", padding.top},
                    {"left", padding.left},
                    {"bottom", padding.bottom},
                    {"right", padding.right},
                    {"channels", output.channels()},
                    {"relu", relu}});
}

/// An op that slides a window over rows which are all on this rank.
using WindowOp =
    std::function<Tensor(const Tensor& x, const kernels::Window&, const Tensor& residual)>;

/// This rank's shard of what `op` would make of the whole images. `residual` is like the result, or
/// undefined.
///
/// The op runs on the shard as if that were the image, which is wrong only in the few rows whose
/// windows reach a neighbour. Those seams are computed apart, from the halo and the rows beside it,
/// and written over the wrong ones. So the shard is never copied, forward or backward.
Tensor across_shards(const Tensor& x, const kernels::Window& window, const Tensor& residual,
                     const WindowOp& op);

}  // namespace unet
