#include "nn/ops/resize_concat.h"

#include "core/op.h"
#include "kernels/bias.h"
#include "kernels/concat.h"
#include "nn/ops/concat.h"
#include "nn/ops/resize_nearest.h"

namespace unet {

Tensor resize_concat(const Tensor& x, const Tensor& skip) {
  // A shard has all the rows that it reads only if it is exactly doubled.
  const bool has_rows = !skip.partition() || 2 * x.whole_extent().h == skip.whole_extent().h;
  if (!has_rows || x.channels() % kPackSize != 0 || x.context().trace() != nullptr)
    return concat(resize_like(x, skip), skip);

  enum Input : uint8_t { kSkip, kX };
  const Op op("resize_concat", {skip, x});
  op.expect("a deep map", x, x.shape().with_batch(skip.shape().n), skip.dtype());
  const int64_t split = x.channels();
  const int64_t rest = skip.channels();
  const kernels::NearestRows rows{x.shape().h, skip.shape().h};

  Tensor y = op.output(skip.shape().with_channels(split + rest));
  kernels::resize_nearest(op.stream(), rows, x.view(), y.mutable_view().channels(0, split));
  kernels::bias_act(op.stream(), skip.view(), {}, y.mutable_view().channels(split, rest));

  op.on_backward(y, [=](Backward& pass) {
    const ConstView dy = pass.output_grad();
    kernels::resize_nearest_backward(pass.stream(), rows, dy.channels(0, split),
                                     pass.input_grad(kX));
    kernels::concat_backward(pass.stream(), dy.channels(split, rest), 0, pass.input_grad(kSkip));
  });
  return y;
}

}  // namespace unet
