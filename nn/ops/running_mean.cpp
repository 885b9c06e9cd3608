#include "nn/ops/running_mean.h"

#include "core/format.h"
#include "core/op.h"
#include "kernels/blend.h"
#include "kernels/cast.h"

namespace unet {

Tensor running_mean(const Tensor& x, const Tensor& before, int64_t count) {
  const Op op("running_mean", {x, before}, Op::Takes::kFp32Too);
  op.require(x.shape() == before.shape(), "the shapes differ: {} and {}", x.shape(),
             before.shape());
  op.require(!op.records(), "it has no gradient");

  const Tensor y = op.output(x.shape(), DType::kF32);
  const auto add = [&](const Tensor& term, int64_t weight, GradMode mode) {
    const Tensor wide = op.output(x.shape(), DType::kF32);
    kernels::cast(op.stream(), term.view(), wide.mutable_view());
    kernels::flip(op.stream(), wide.view(), {},
                  static_cast<float>(weight) / static_cast<float>(count), {y.mutable_view(), mode});
  };
  add(before, count - 1, GradMode::kOverwrite);
  add(x, 1, GradMode::kAdd);
  op.trace(y, {{"count", count}});
  return y;
}

}  // namespace unet
