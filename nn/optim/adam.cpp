#include "nn/optim/adam.h"

#include "core/span.h"
#include "kernels/adam.h"

namespace unet {

Adam::Adam(const ParameterStore& store)
    : mean_(Tensor::empty(store.context(), store.weights().shape(), DType::kF32)),
      square_(Tensor::empty(store.context(), store.weights().shape(), DType::kF32)),
      steps_(Tensor::empty(store.context(), Shape::vector(1), DType::kI64)) {}

void Adam::step(Stream& stream, const kernels::Update& update) const {
  const Span span(stream, "Adam");
  kernels::adam(stream, update,
                {mean_.mutable_view(), square_.mutable_view(), steps_.mutable_view()});
}

}  // namespace unet
