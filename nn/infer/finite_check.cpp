#include "nn/infer/finite_check.h"

#include <algorithm>

#include "kernels/non_finite.h"

namespace unet {

FiniteCheck::FiniteCheck(Context& context)
    : counts_(Tensor::zeros(context, Shape::vector(kPackSize), DType::kF32)) {}

void FiniteCheck::add(const Tensor& values) const {
  kernels::count_non_finite(counts_.context().stream(), values.view(),
                            {counts_.mutable_view(), GradMode::kAdd});
}

void FiniteCheck::require() const {
  const Context& context = counts_.context();
  if (!context.device().runs_kernels() || std::ranges::max(counts_.read<float>()) == 0) return;
  context.stream().zero(counts_.mutable_view());
  throw NotFinite("the prediction is NaN or infinite; {}",
                  context.precision() == Precision::kFp16
                      ? "fp16 may have overflowed, so try the precision bf16 or fp32"
                      : "the model has diverged, or the input is not finite");
}

}  // namespace unet
