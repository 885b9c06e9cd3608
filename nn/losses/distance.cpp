#include "nn/losses/distance.h"

#include <array>

#include "core/op.h"
#include "kernels/cast.h"
#include "kernels/cross_entropy.h"
#include "nn/ops/epilogue.h"

namespace unet {

Tensor distance(const Tensor& x, const Tensor& target, const kernels::Distance& how,
                const Tensor& labels, const Tensor& count) {
  const Op op("distance", {x, target.detached(), labels, count}, Op::Takes::kFp32Too);
  op.require(target.defined(), "the target is undefined");
  op.expect("a target", target, x.shape(), x.dtype());
  op.expect("labels", labels, x.shape().with_channels(1), DType::kU8);
  op.expect("a count", count, kernels::kCountShape, DType::kF64);

  Tensor loss = op.output(Shape::vector(1), DType::kF32);
  kernels::distance(op.stream(), how, x.view(), target.view(), {labels.view(), count.view()},
                    loss.mutable_view());

  op.on_backward(loss, [how, a = op.save(x), b = op.save(target), labels, count](Backward& pass) {
    kernels::distance_backward(pass.stream(), how, a.view(), b.view(),
                               {labels.view(), count.view()}, pass.output_grad(),
                               pass.input_grad(0));
  });
  return loss;
}

Tensor squared_error(const Tensor& a, const Tensor& b, float factor) {
  const Op op("squared_error", {a, b});
  op.expect("a second input", b, a.shape(), a.dtype());
  const Tensor other = b.defined() ? b : Tensor::zeros(op.context(), a.shape(), a.dtype());
  const kernels::Distance how{.squared = true, .factor = factor};

  Tensor loss = op.output(Shape::vector(1), DType::kF32);
  kernels::distance(op.stream(), how, a.view(), other.view(), {}, loss.mutable_view());

  op.on_backward(loss, [how, saved = std::array{op.save(a), op.save(other)}](Backward& pass) {
    for (const size_t input : {0, 1}) {
      if (!pass.wants(input)) continue;
      kernels::distance_backward(pass.stream(), how, saved[input].view(), saved[1 - input].view(),
                                 {}, pass.output_grad(), pass.input_grad(input));
    }
  });
  return loss;
}

Tensor add_losses(const Tensor& a, const Tensor& b) {
  const Op op("add_losses", {a, b}, Op::Takes::kFp32Too);
  for (const Tensor* loss : {&a, &b}) op.expect("a loss", *loss, Shape::vector(1), DType::kF32);

  Tensor sum = op.output(a.shape());
  op.stream().copy(a.view(), sum.mutable_view());
  kernels::accumulate(op.stream(), b.view(), {sum.mutable_view(), GradMode::kAdd});

  op.on_backward(sum, [](Backward& pass) {
    kernels::accumulate(pass.stream(), pass.output_grad(), pass.input_grad(1));
    pass_gradient(pass, 0);
  });
  return sum;
}

}  // namespace unet
