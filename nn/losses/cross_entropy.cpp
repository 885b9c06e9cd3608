#include "nn/losses/cross_entropy.h"

#include "core/image/labels.h"
#include "core/op.h"
#include "kernels/conv.h"
#include "kernels/cross_entropy.h"
#include "kernels/head_loss.h"

namespace unet {
namespace {

void check(const Op& op, const Shape& logits, const Tensor& labels, const Tensor& count,
           const Tensor& weights) {
  op.require(labels.defined() && count.defined(), "the labels or their count are undefined");
  const bool wide = labels.dtype() == DType::kI64;
  op.require(wide || logits.c <= kMaxClasses, "expected at most {} classes, got {}", kMaxClasses,
             logits.c);
  op.expect("labels", labels, logits.with_channels(1), wide ? DType::kI64 : DType::kU8);
  op.expect("a count", count, kernels::kCountShape, DType::kF64);
  op.expect("class weights", weights, Shape::vector(logits.c), DType::kF32);
}

}  // namespace

Tensor count_own_labelled(const Tensor& labels, const Tensor& weights) {
  if ((labels.dtype() != DType::kU8 && labels.dtype() != DType::kI64) || labels.channels() != 1) {
    throw Error("count_labelled: expected one channel of U8 or I64, got {} {}", labels.dtype(),
                labels.shape());
  }
  Context& context = labels.context();
  Tensor count = Tensor::empty(context, kernels::kCountShape, DType::kF64);
  kernels::count_labelled(context.stream(), labels.view(), weights.view(), count.mutable_view());
  return count;
}

Tensor count_labelled(const Tensor& labels, const Tensor& weights) {
  Tensor count = count_own_labelled(labels, weights);
  Context& context = labels.context();
  context.communicator().all_reduce(context.stream(), count.mutable_view());
  return count;
}

Tensor cross_entropy(const Tensor& logits, const Tensor& labels, const Tensor& count,
                     const Tensor& weights, bool focal) {
  const Op op("cross_entropy", {logits, labels, count, weights});
  check(op, logits.shape(), labels, count, weights);

  Tensor loss = op.output(Shape::vector(1), DType::kF32);
  kernels::cross_entropy(op.stream(), logits.view(), labels.view(), weights.view(), focal,
                         count.view(), loss.mutable_view());

  op.on_backward(loss, [saved = op.save(logits), labels, count, weights, focal](Backward& pass) {
    kernels::cross_entropy(pass.stream(), saved.view(), labels.view(), weights.view(), focal,
                           count.view(), {}, pass.output_grad(), pass.input_grad(0));
  });
  return loss;
}

Tensor seed_cross_entropy(const Tensor& logits, const Tensor& labels, const Tensor& count,
                          const Tensor& weights, bool focal, const Tensor& factor) {
  const Op op("cross_entropy with its gradient", {logits, labels, count, weights, factor});
  check(op, logits.shape(), labels, count, weights);
  op.require(factor.defined(), "the factor is undefined");
  op.expect("a factor", factor, Shape::vector(1), DType::kF32);

  Tensor loss = op.output(Shape::vector(1), DType::kF32);
  Tensor gradient = op.output(logits.shape(), logits.dtype());
  kernels::cross_entropy(op.stream(), logits.view(), labels.view(), weights.view(), focal,
                         count.view(), loss.mutable_view(), factor.view(),
                         {gradient.mutable_view(), GradMode::kOverwrite});
  Tape::seed(logits, std::move(gradient));
  return loss;
}

Tensor head_cross_entropy(const OpenHead& open, const Tensor& labels, const Tensor& count,
                          const Tensor& weights, bool focal, const Tensor& factor) {
  enum Input : uint8_t { kFeatures, kFeatureBias, kFilter, kBias };
  const auto& [x, feature_bias, head] = open;
  const Op op("head with cross_entropy",
              {x, feature_bias, head.filter, head.bias, labels, count, weights, factor});
  const int64_t classes = head.out_channels;
  op.require(kernels::has_head_loss(op.context().device(), x.dtype(), x.channels(), classes),
             "there is no kernel for {} {} and {} classes", x.dtype(), x.shape(), classes);
  op.require(head.bias.defined() && factor.defined(), "the bias or the factor is undefined");
  op.expect("a filter", head.filter, kernels::filter_shape(classes, 1, x.channels()), x.dtype());
  op.expect("a bias", head.bias, Shape::vector(classes), DType::kF32);
  check(op, x.shape().with_channels(classes), labels, count, weights);

  Tensor loss = op.output(Shape::vector(1), DType::kF32);
  const Tensor sums = op.output(kernels::head_sums_shape(x.channels(), classes), DType::kF64);
  kernels::head_loss(op.stream(),
                     {head.filter.view(), head.bias.view(), labels.view(), weights.view(), focal,
                      count.view(), factor.view()},
                     x.mutable_view(), sums.mutable_view(), loss.mutable_view());
  Tape::seed(x, x.detached());

  op.on_backward(loss, [sums](Backward& pass) {
    kernels::head_loss_parameter_grads(pass.stream(), sums.view(), pass.input_grad(kFilter),
                                       pass.input_grad(kBias), pass.input_grad(kFeatureBias));
  });
  return loss;
}

}  // namespace unet
