#include "nn/ops/concat.h"

#include "core/op.h"
#include "kernels/concat.h"

namespace unet {

Tensor concat(const Tensor& a, const Tensor& b) {
  const Op op("concat", {a, b});
  op.require(b.defined(), "its second input is undefined");
  op.expect("a second input", b, a.shape().with_channels(b.channels()), a.dtype());

  Tensor y = op.output(a.shape().with_channels(a.channels() + b.channels()));
  kernels::concat(op.stream(), a.view(), b.view(), y.mutable_view());

  op.trace(y);
  op.on_backward(y, [split = a.channels()](Backward& pass) {
    kernels::concat_backward(pass.stream(), pass.output_grad(), 0, pass.input_grad(0));
    kernels::concat_backward(pass.stream(), pass.output_grad(), split, pass.input_grad(1));
  });
  return y;
}

}  // namespace unet
