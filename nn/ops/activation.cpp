#include "nn/ops/activation.h"

#include "core/op.h"
#include "kernels/activation.h"
#include "nn/ops/epilogue.h"

namespace unet {

namespace {

Tensor activate(std::string_view name, kernels::Activation kind, const Tensor& x) {
  const Op op(name, {x});
  Tensor y = op.output(x.shape());
  kernels::activate(op.stream(), kind, x.view(), y.mutable_view());

  op.trace(y);
  op.on_backward(y, [kind, input = op.save(x)](Backward& pass) {
    kernels::activate_backward(pass.stream(), kind, input.view(), pass.output_grad());
    pass_gradient(pass, 0);
  });
  return y;
}

}  // namespace

Tensor gelu(const Tensor& x) { return activate("gelu", kernels::Activation::kGelu, x); }
Tensor silu(const Tensor& x) { return activate("silu", kernels::Activation::kSilu, x); }
Tensor sigmoid(const Tensor& x) { return activate("sigmoid", kernels::Activation::kSigmoid, x); }

}  // namespace unet
