#include "nn/ops/bias.h"

#include "kernels/cast.h"
#include "nn/ops/epilogue.h"

namespace unet {
namespace {

Tensor bias_act(std::string_view name, const Tensor& x, const Tensor& bias, const Finish& finish) {
  const Op op(name, {x, bias, finish.residual});
  Tensor y = op.output(x.shape());
  kernels::bias_act(op.stream(), x.view(), checked_epilogue(op, y, bias, finish), y.mutable_view());

  op.trace(y, {{"relu", finish.relu}});
  op.on_backward(y, [mask = op.save(y, finish.relu)](Backward& pass) {
    kernels::bias_act_backward(pass.stream(), mask.view(), pass.output_grad(), pass.input_grad(1));
    kernels::accumulate(pass.stream(), pass.output_grad(), pass.input_grad(2));
    pass_gradient(pass, 0);
  });
  return y;
}

}  // namespace

Tensor add_bias(const Tensor& x, const Tensor& bias, bool then_relu) {
  return bias_act("add_bias", x, bias, {.relu = then_relu});
}
Tensor add(const Tensor& a, const Tensor& b) { return bias_act("add", a, {}, {.residual = b}); }
Tensor relu(const Tensor& x) { return bias_act("relu", x, {}, {.relu = true}); }

}  // namespace unet
