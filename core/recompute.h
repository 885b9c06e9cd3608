#pragma once

#include <functional>
#include <utility>
#include "core/tape.h"

namespace unet {

/// Runs `forward`, keeps nothing of it, and records it as one op whose gradient is `backward`. That
/// has to run the ops again under a tape of its own, which adds to the gradients of whatever
/// `forward` read. Those count as complete only after it. It runs in the mode that repeats a pass.
Tensor as_one_op(Context& context, const std::function<Tensor()>& forward,
                 std::function<void(Tensor output_grad)> backward);

/// block(), for which the backward pass keeps only what `block` itself holds, and runs it again.
Tensor recomputed(Context& context, std::function<Tensor()> block);

/// block(first, rest...), recomputed if asked.
template <class Block, class... Rest>
Tensor recomputed_if(bool asked, const Block& block, Tensor first, const Rest&... rest) {
  Context& context = first.context();
  if (!asked || context.tape() == nullptr) return block(std::move(first), rest...);
  return recomputed(context,
                    [block, first = std::move(first), rest...] { return block(first, rest...); });
}

}  // namespace unet
