#include "nn/ops/sequence/embedding.h"

#include "core/op.h"
#include "kernels/conv.h"
#include "kernels/sequence/embedding.h"

namespace unet {

Tensor embedding(const Tensor& ids, const Tensor& weight, int64_t rows, int64_t padding_idx) {
  const Op op("embedding", {weight, ids});
  op.require(ids.defined(), "the ids are undefined");
  op.expect("ids", ids, ids.shape().with_channels(1), DType::kI64);
  op.expect("a weight", weight, kernels::filter_shape(rows, 1, weight.channels()), weight.dtype());
  const Shape table = weight.shape().with_batch(rows);

  Tensor y = op.output(ids.shape().with_channels(weight.channels()));
  kernels::embedding(op.stream(), ids.view(), weight.view().part(0, table), y.mutable_view());

  op.on_backward(y, [ids, table, padding_idx](Backward& pass) {
    const View dweight = pass.input_grad_to_add_to(0);
    if (dweight.dtype != DType::kF32) throw Error("embedding: its weight must be a parameter's");
    kernels::embedding_backward(pass.stream(), ids.view(), padding_idx, pass.output_grad(),
                                dweight.part(0, table));
  });
  return y;
}

}  // namespace unet
