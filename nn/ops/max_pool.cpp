#include "nn/ops/max_pool.h"

#include "core/op.h"
#include "kernels/max_pool.h"
#include "nn/ops/across_shards.h"

namespace unet {

namespace {

Tensor max_pool_of_rows(const Tensor& x, const kernels::Window& window,
                        const Tensor& /*residual*/) {
  const Op op("max_pool", {x});
  op.require(window.fits(x.extent()) && window.size <= kernels::kMaxPoolSize,
             "a window of {} with its padding does not fit {}, or is wider than {}", window.size,
             x.shape(), kernels::kMaxPoolSize);

  Tensor y = op.output(x.shape().with_extent(window.output(x.extent())));
  const Tensor winners = op.records()
                             ? op.output(y.shape().with_channels(padded(y.channels())), DType::kU8)
                             : Tensor();
  kernels::max_pool(op.stream(), window, x.view(), y.mutable_view(), winners.mutable_view());

  trace_window(op, y, window);
  op.on_backward(y, [window, winners](Backward& pass) {
    kernels::max_pool_backward(pass.stream(), window, winners.view(), pass.output_grad(),
                               pass.input_grad(0));
  });
  return y;
}

}  // namespace

Tensor max_pool(const Tensor& x, const kernels::Window& window) {
  return across_shards(x, window, {}, max_pool_of_rows);
}

}  // namespace unet
