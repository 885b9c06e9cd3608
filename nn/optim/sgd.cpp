#include "nn/optim/sgd.h"

#include "core/span.h"
#include "kernels/sgd.h"

namespace unet {

Sgd::Sgd(const ParameterStore& store)
    : velocity_(Tensor::empty(store.context(), store.weights().shape(), DType::kF32)) {}

void Sgd::step(Stream& stream, const kernels::Update& update) const {
  const Span span(stream, "SGD");
  kernels::sgd(stream, update, velocity_.mutable_view());
}

}  // namespace unet
