#include "nn/ops/attention.h"

#include <algorithm>
#include "core/op.h"
#include "kernels/attention.h"
#include "kernels/cast.h"
#include "kernels/matmul.h"
#include "kernels/scalar.h"
#include "nn/ops/epilogue.h"

namespace unet {
namespace {

using kernels::transposed;

GradView overwrite(const Tensor& tensor) { return {tensor.mutable_view(), GradMode::kOverwrite}; }

/// Some of one image's pixels, as outputs.
class Block {
 public:
  /// `number` counts the blocks through the batch.
  Block(Context& context, const Shape& shape, int64_t size, int64_t number)
      : context_(context), pixels_(shape.extent().pixels()), number_(number) {
    const int64_t in_image = ceil_div(pixels_, size);
    n_ = number / in_image;
    first_ = number % in_image * size;
    count_ = std::min(size, pixels_ - first_);
  }

  bool starts_image() const { return first_ == 0; }
  bool ends_image() const { return first_ + count_ == pixels_; }

  template <class V>
  V image_of(const V& view) const {
    return view.image(n_);
  }
  template <class V>
  V rows_of(const V& view) const {
    return view.part(n_ * pixels_ + first_, Shape::matrix(count_, view.shape.c));
  }
  View log_sums_in(const Tensor& all) const {
    return all.mutable_view().part(number_, Shape::vector(count_));
  }

  void multiply(const kernels::Matrices& a, const kernels::Matrices& b, GradView c) const {
    kernels::matmul(context_.stream(), {a, b, 1, context_.precision() == Precision::kTf32}, c);
  }
  /// fp32: each of the image's pixels in `a` times each of the block's in `b`.
  Tensor pairs(const ConstView& a, const ConstView& b) const {
    Tensor products = Tensor::empty(context_, Shape::matrix(pixels_, count_), DType::kF32);
    multiply({image_of(a)}, transposed(rows_of(b)), overwrite(products));
    return products;
  }
  Tensor shares(const Tensor& scores, const Tensor& log_sums) const {
    Tensor result = Tensor::empty(context_, scores.shape(), context_.activation_dtype());
    kernels::column_shares(context_.stream(), scores.view(), log_sums_in(log_sums),
                           result.mutable_view());
    return result;
  }

 private:
  Context& context_;
  int64_t pixels_;
  int64_t number_;
  int64_t n_ = 0;
  int64_t first_ = 0;
  int64_t count_ = 0;
};

struct Saved {
  Tensor query, key, value, y, log_sums;
};

void attention_backward(const Saved& saved, Backward& pass) {
  Context& context = pass.context();
  const ConstView dy = pass.output_grad();
  const std::array<GradView, 3> grads{pass.input_grad(0), pass.input_grad(1), pass.input_grad(2)};
  const auto& [dquery, dkey, dvalue] = grads;
  // Every block adds to these two, which 16 bits would not bear.
  const Tensor query_sum = Tensor::empty(context, saved.query.shape().with_batch(1), DType::kF32);
  const Tensor value_sum = Tensor::empty(context, saved.value.shape().with_batch(1), DType::kF32);

  for (int64_t number = 0; number < saved.log_sums.shape().pixels(); ++number) {
    const Block block(context, dy.shape, saved.log_sums.channels(), number);
    const GradMode mode = block.starts_image() ? GradMode::kOverwrite : GradMode::kAdd;
    const Tensor shares =
        block.shares(block.pairs(saved.query.view(), saved.key.view()), saved.log_sums);
    block.multiply({shares.view()}, {block.rows_of(dy)}, {value_sum.mutable_view(), mode});

    kernels::column_shares_backward(pass.stream(), block.pairs(saved.value.view(), dy).view(),
                                    block.rows_of(saved.y.view()), block.rows_of(dy),
                                    shares.mutable_view());
    const ConstView dscores = shares.view();
    block.multiply({dscores}, {block.rows_of(saved.key.view())}, {query_sum.mutable_view(), mode});
    if (dkey.wanted())
      block.multiply(transposed(dscores), {block.image_of(saved.query.view())},
                     {block.rows_of<View>(dkey), dkey.mode});

    if (!block.ends_image()) continue;
    if (dquery.wanted())
      kernels::accumulate(pass.stream(), query_sum.view(),
                          {block.image_of<View>(dquery), dquery.mode});
    if (dvalue.wanted())
      kernels::accumulate(pass.stream(), value_sum.view(),
                          {block.image_of<View>(dvalue), dvalue.mode});
  }
}

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, int64_t block) {
  const Op op("attention", {query, key, value});
  op.require(!query.partition(), "it needs whole images, and not some rows of them");
  op.expect("keys", key, query.shape(), query.dtype());
  op.expect("values", value, query.shape().with_channels(value.channels()), query.dtype());
  const int64_t pixels = query.extent().pixels();
  // Wide enough for tensor cores to be busy, while a block's scores stay near 64 MiB.
  if (block == 0) block = std::clamp<int64_t>(round_up((1 << 24) / pixels, 128), 128, 1024);
  block = std::min(block, pixels);

  Tensor y = op.output(value.shape());
  const int64_t blocks = query.shape().n * ceil_div(pixels, block);
  const Tensor log_sums = op.output(Shape::matrix(blocks, block), DType::kF32);
  for (int64_t number = 0; number < blocks; ++number) {
    const Block part(op.context(), y.shape(), block, number);
    const Tensor scores = part.pairs(query.view(), key.view());
    kernels::column_log_sums(op.stream(), scores.view(), part.log_sums_in(log_sums));
    part.multiply(transposed(part.shares(scores, log_sums).view()), {part.image_of(value.view())},
                  {part.rows_of(y.mutable_view()), GradMode::kOverwrite});
  }

  op.trace(y);
  const Saved saved{op.save(query), op.save(key), op.save(value), op.save(y), log_sums};
  op.on_backward(y, [saved](Backward& pass) { attention_backward(saved, pass); });
  return y;
}

Tensor gated_sum(const Tensor& x, const Tensor& gain, const Tensor& addend) {
  const Op op("gated_sum", {x, gain, addend});
  op.expect("a gain", gain, Shape::vector(1), DType::kF32);
  op.expect("an addend", addend, x.shape(), x.dtype());

  Tensor y = op.output(x.shape());
  kernels::scale(op.stream(), gain.view(), x.view(), addend.view(), overwrite(y));

  op.trace(y);
  op.on_backward(y, [input = op.save(x), factor = op.save(gain)](Backward& pass) {
    kernels::dot(pass.stream(), pass.output_grad(), input.view(), pass.input_grad(1));
    kernels::scale(pass.stream(), factor.view(), pass.output_grad(), {}, pass.input_grad(0));
    pass_gradient(pass, 2);
  });
  return y;
}

}  // namespace unet
