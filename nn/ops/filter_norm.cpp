#include "nn/ops/filter_norm.h"

#include "core/op.h"
#include "kernels/filter_norm.h"

namespace unet {
namespace {

/// A filter's gradient is fp32, whatever its own type.
void widen_gradient(const Tensor& filter) {
  if (filter.gradient()) filter.gradient()->dtype = DType::kF32;
}

}  // namespace

Tensor weight_norm(const StoredFilter& stored, const Tensor& gain) {
  const Op op("weight_norm", {stored.operand, gain});
  const Shape shape = stored.operand.shape();
  op.expect("an exact filter", stored.exact, shape, DType::kF32);
  op.require(padded(gain.channels()) == shape.n, "{} gains do not suit {}", gain.channels(), shape);

  Tensor filter = op.output(shape);
  kernels::weight_norm(op.stream(), stored.exact.view(), gain.view(), filter.mutable_view());

  op.on_backward(filter, [exact = op.save(stored.exact), saved = op.save(gain)](Backward& pass) {
    kernels::weight_norm_backward(pass.stream(), exact.view(), saved.view(), pass.output_grad(),
                                  pass.input_grad(0), pass.input_grad(1));
  });
  widen_gradient(filter);
  return filter;
}

Tensor spectral_norm(const StoredFilter& stored, const Tensor& u, const Tensor& v) {
  const Op op("spectral_norm", {stored.operand, u, v});
  const Shape shape = stored.operand.shape();
  op.expect("an exact filter", stored.exact, shape, DType::kF32);
  op.expect("v", v, Shape::vector(shape.h * shape.w * padded(shape.c)), DType::kF32);
  op.require(padded(u.channels()) == shape.n, "a u of {} does not suit {}", u.channels(), shape);

  const kernels::SingularVectors vectors{u.mutable_view(), v.mutable_view()};
  if (op.context().mode() == Mode::kTrain)
    kernels::refine_singular_vectors(op.stream(), stored.exact.view(), vectors);
  Tensor filter = op.output(shape);
  const Tensor sigma = op.output(Shape::vector(1), DType::kF32);
  kernels::spectral_norm(op.stream(), stored.exact.view(), vectors, sigma.mutable_view(),
                         filter.mutable_view());

  op.on_backward(filter, [exact = op.save(stored.exact), u, v, sigma](Backward& pass) {
    kernels::spectral_norm_backward(pass.stream(), exact.view(),
                                    {u.mutable_view(), v.mutable_view()}, sigma.view(),
                                    pass.output_grad(), pass.input_grad(0));
  });
  widen_gradient(filter);
  return filter;
}

}  // namespace unet
