#include "nn/losses/multilabel.h"

#include "core/op.h"
#include "kernels/cross_entropy.h"
#include "kernels/dice.h"
#include "kernels/multilabel.h"
#include "nn/losses/dice.h"

namespace unet {
namespace {

void check_truth(const Op& op, const Shape& logits, const Tensor& labels, const Tensor& bits,
                 const Tensor& weights) {
  op.require(labels.defined() && bits.defined() && weights.defined(),
             "the labels, the class bits or the weights are undefined");
  op.expect("labels", labels, logits.with_channels(1), DType::kU8);
  op.expect("class bits", bits, logits.with_channels(ceil_div(logits.c, kPackSize)), DType::kU8);
}

}  // namespace

Tensor binary_cross_entropy(const Tensor& logits, const Tensor& labels, const Tensor& bits,
                            const Tensor& count, const Tensor& weights, bool focal) {
  const Op op("binary_cross_entropy", {logits, labels, bits, count, weights});
  check_truth(op, logits.shape(), labels, bits, weights);
  op.require(count.defined(), "the count is undefined");
  op.expect("a count", count, kernels::kCountShape, DType::kF64);
  op.expect("weights", weights, Shape::matrix(2, logits.channels()), DType::kF32);

  Tensor loss = op.output(Shape::vector(1), DType::kF32);
  kernels::binary_cross_entropy(op.stream(), logits.view(), {labels.view(), bits.view()},
                                weights.view(), focal, count.view(), loss.mutable_view());

  op.on_backward(
      loss, [saved = op.save(logits), labels, bits, count, weights, focal](Backward& pass) {
        kernels::binary_cross_entropy(pass.stream(), saved.view(), {labels.view(), bits.view()},
                                      weights.view(), focal, count.view(), {}, pass.output_grad(),
                                      pass.input_grad(0));
      });
  return loss;
}

Tensor sigmoid_dice_loss(const Tensor& logits, const Tensor& labels, const Tensor& bits,
                         const Tensor& weights, float factor) {
  const Op op("sigmoid_dice_loss", {logits, labels, bits, weights});
  check_truth(op, logits.shape(), labels, bits, weights);
  const DiceValue dice = dice_of(op, logits, weights, factor, [&](View overlaps) {
    kernels::sigmoid_dice_overlaps(op.stream(), logits.view(), {labels.view(), bits.view()},
                                   overlaps);
  });
  Tensor loss = dice.loss;
  op.on_backward(
      loss, [saved = op.save(logits), labels, bits, slopes = dice.slopes](Backward& pass) {
        kernels::sigmoid_dice_backward(pass.stream(), saved.view(), {labels.view(), bits.view()},
                                       slopes.view(), pass.output_grad(), pass.input_grad(0));
      });
  return loss;
}

}  // namespace unet
