#include "nn/ops/pools.h"

#include "core/op.h"
#include "kernels/global_pool.h"
#include "kernels/mean_pool.h"
#include "nn/ops/across_shards.h"

namespace unet {

namespace {

Tensor mean_pool_of_rows(const Tensor& x, const kernels::Window& window,
                         const Tensor& /*residual*/) {
  const Op op("mean_pool", {x});
  op.require(window.fits(x.extent()), "a window of {} with its padding does not fit {}",
             window.size, x.shape());

  Tensor y = op.output(x.shape().with_extent(window.output(x.extent())));
  kernels::mean_pool(op.stream(), window, x.view(), y.mutable_view());

  trace_window(op, y, window);
  op.on_backward(y, [window](Backward& pass) {
    kernels::mean_pool_backward(pass.stream(), window, pass.output_grad(), pass.input_grad(0));
  });
  return y;
}

}  // namespace

Tensor mean_pool(const Tensor& x, const kernels::Window& window) {
  return across_shards(x, window, {}, mean_pool_of_rows);
}

Tensor global_pool(const Tensor& x) {
  const Op op("global_pool", {x});
  op.require(x.channels() % kPackSize == 0, "expected a multiple of 8 channels, got {}", x.shape());

  op.require(!x.partition(), "it needs whole images, and not some rows of them");
  const Shape pooled = x.shape().with_extent({1, 1});
  Tensor y = op.output(pooled.with_channels(2 * pooled.c));
  const Tensor winners = op.records() ? op.output(pooled, DType::kF32) : Tensor();
  kernels::global_pool(op.stream(), x.view(), y.mutable_view(), winners.mutable_view());

  op.trace(y);
  op.on_backward(y, [winners](Backward& pass) {
    kernels::global_pool_backward(pass.stream(), winners.view(), pass.output_grad(),
                                  pass.input_grad(0));
  });
  return y;
}

}  // namespace unet
