#include "nn/ops/activation.h"

#include <array>

#include "core/op.h"
#include "nn/ops/epilogue.h"

namespace unet {

Tensor activate(Activation kind, const Tensor& x) {
  constexpr std::array kOps{"gelu", "silu", "sigmoid"};
  const Op op(kOps.at(static_cast<size_t>(kind)), {x});
  Tensor y = op.output(x.shape());
  kernels::activate(op.stream(), kind, x.view(), y.mutable_view());

  op.trace(y);
  op.on_backward(y, [kind, input = op.save(x)](Backward& pass) {
    kernels::activate_backward(pass.stream(), kind, input.view(), pass.output_grad());
    pass_gradient(pass, 0);
  });
  return y;
}

Tensor gelu(const Tensor& x) { return activate(Activation::kGelu, x); }
Tensor silu(const Tensor& x) { return activate(Activation::kSilu, x); }
Tensor sigmoid(const Tensor& x) { return activate(Activation::kSigmoid, x); }

}  // namespace unet
