#include "nn/losses/dice.h"

#include "core/op.h"
#include "kernels/dice.h"

namespace unet {

DiceValue dice_of(const Op& op, const Tensor& logits, const Tensor& weights, float factor,
                  const std::function<void(View overlaps)>& sum_overlaps) {
  op.expect("class weights", weights, Shape::vector(logits.channels()), DType::kF32);
  const Tensor loss = op.output(Shape::vector(1), DType::kF32);
  const Tensor slopes = op.output(kernels::slopes_shape(logits.shape()), DType::kF32);
  const Tensor overlaps = op.output(kernels::overlaps_shape(logits.shape()), DType::kF64);
  sum_overlaps(overlaps.mutable_view());
  Communicator& ranks = op.context().communicator();
  if (logits.partition()) ranks.all_reduce(op.stream(), overlaps.mutable_view());
  kernels::dice_loss(op.stream(), overlaps.view(), weights.view(), factor, loss.mutable_view(),
                     slopes.mutable_view());
  if (logits.partition() && ranks.rank() > 0) op.stream().zero(loss.mutable_view());
  return {loss, slopes};
}

Tensor dice_loss(const Tensor& logits, const Tensor& labels, const Tensor& weights, float factor) {
  const Op op("dice_loss", {logits, labels, weights});
  op.require(labels.defined() && weights.defined(), "the labels or the weights are undefined");
  op.expect("labels", labels, logits.shape().with_channels(1), DType::kU8);
  const DiceValue dice = dice_of(op, logits, weights, factor, [&](View overlaps) {
    kernels::dice_overlaps(op.stream(), logits.view(), labels.view(), overlaps);
  });
  Tensor loss = dice.loss;
  op.on_backward(loss, [saved = op.save(logits), labels, slopes = dice.slopes](Backward& pass) {
    kernels::dice_backward(pass.stream(), saved.view(), labels.view(), slopes.view(),
                           pass.output_grad(), pass.input_grad(0));
  });
  return loss;
}

}  // namespace unet
