#include "nn/ops/join.h"

#include <optional>
#include <utility>

#include "kernels/concat.h"
#include "kernels/upsample.h"
#include "nn/ops/bias.h"
#include "nn/ops/concat.h"
#include "nn/ops/norm_pass.h"
#include "nn/ops/pixel_shuffle.h"
#include "nn/ops/pools.h"
#include "nn/ops/resize_nearest.h"

namespace unet {
namespace {

Tensor fused_join(const Upsampled& deep, const Tensor& skip, const BatchNormOperands* norm) {
  enum Input : uint8_t { kSkip = NormPass::kX, kDeep = NormPass::kFirstOther, kDeepBias };
  const BatchNormOperands operands = norm != nullptr ? *norm : BatchNormOperands{};
  const Op op("join", {skip, operands.weight, operands.bias, Tensor(), deep.value, deep.bias,
                       operands.running_mean, operands.running_variance, operands.batches});
  const int64_t split = deep.value.channels() / 4;
  const int64_t rest = skip.channels();
  op.expect("a deep map", deep.value,
            skip.shape().with_extent(skip.extent() / 2).with_channels(4 * split), skip.dtype());
  op.expect("a bias", deep.bias, Shape::vector(4 * split), DType::kF32);

  std::optional<NormPass> normed;
  if (norm != nullptr) normed.emplace(op, skip, operands, Finish{.relu = true});
  Tensor y = op.output(skip.shape().with_channels(split + rest));
  const View out = y.mutable_view();
  // A GPU waits on memory here, so it gains by reading back a bit in place of each value.
  const bool by_bits =
      op.records() && !deep.blur && op.context().device().backend() == Backend::kCuda;
  const Tensor bits =
      by_bits ? op.output(kernels::upsample_bits_shape(deep.value.shape()), DType::kU8) : Tensor();
  kernels::upsample(op.stream(), deep.value.view(), deep.bias.view(), deep.blur,
                    out.channels(0, split), bits.mutable_view());
  if (normed) {
    normed->forward(op.stream(), {}, out.channels(split, rest));
  } else {
    kernels::bias_act(op.stream(), skip.view(), {}, out.channels(split, rest));
  }

  // The next convolution keeps y in any case, so without a blur this keeps nothing large of its
  // own.
  op.on_backward(y, [=, blur = deep.blur, output = op.save(y, !deep.blur && !by_bits),
                     input = op.save(deep.value, deep.blur),
                     bias = op.save(deep.bias, deep.blur)](Backward& pass) {
    const ConstView dy = pass.output_grad();
    const kernels::UpsampleMask mask{output.view().channels(0, split), input.view(), bias.view(),
                                     bits.view()};
    const GradView ddeep = pass.input_grad(kDeep);
    kernels::upsample_backward(pass.stream(), mask, blur, dy.channels(0, split), ddeep,
                               pass.input_grad(kDeepBias));
    if (normed) {
      normed->backward(pass, {}, dy.channels(split, rest));
    } else {
      kernels::concat_backward(pass.stream(), dy.channels(split, rest), 0, pass.input_grad(kSkip));
    }
  });
  return y;
}

}  // namespace

Tensor upsample(const Upsampled& deep) {
  const Tensor doubled = pixel_shuffle(add_bias(deep.value, deep.bias, true));
  return deep.blur ? blur(doubled) : doubled;
}

bool joins_at_once(const Upsampled& deep, const Tensor& skip) {
  // A trace must hold for every size, so it gets the plain ops.
  if (skip.context().trace() != nullptr) return false;
  // A blur would need a row of the shard above.
  return deep.value.whole_extent() * 2 == skip.whole_extent() &&
         deep.value.channels() % (int64_t{4} * kPackSize) == 0 && !(deep.blur && skip.partition());
}

Tensor join(Upsampled deep, const Tensor& skip, const BatchNormOperands* norm) {
  if (joins_at_once(deep, skip)) return fused_join(deep, skip, norm);
  Tensor up = upsample(std::exchange(deep, {}));
  up = resize_like(up, skip);
  return concat(up, norm != nullptr ? batch_norm(skip, *norm, {.relu = true}) : skip);
}

}  // namespace unet
