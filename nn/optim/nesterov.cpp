#include "nn/optim/nesterov.h"

#include "core/span.h"
#include "kernels/nesterov.h"

namespace unet {

Nesterov::Nesterov(const ParameterStore& store)
    : velocity_(Tensor::empty(store.context(), store.weights().shape(), DType::kF32)) {}

void Nesterov::step(Stream& stream, const kernels::Update& update) const {
  const Span span(stream, "SGD");
  kernels::nesterov(stream, update, kMomentum, velocity_.mutable_view());
}

}  // namespace unet
