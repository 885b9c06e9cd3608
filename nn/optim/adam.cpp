#include "nn/optim/adam.h"

#include <algorithm>
#include <vector>

#include "kernels/adam.h"
#include "kernels/step_status.h"

namespace unet {

Adam::Adam(const ParameterStore& store, double max_grad_norm)
    : store_(store), max_grad_norm_(max_grad_norm) {
  Context& context = store.context();
  const Shape flat = store.weights().shape();
  state_ = {.mean = Tensor::empty(context, flat, DType::kF32),
            .square = Tensor::empty(context, flat, DType::kF32),
            .steps = Tensor::empty(context, Shape::vector(1), DType::kI64),
            .loss_scale = Tensor::empty(context, Shape::vector(1), DType::kF32),
            .clean_steps = Tensor::empty(context, Shape::vector(1), DType::kI64)};
  tags_ = Tensor::empty(context, Shape::vector(flat.pixels()), DType::kU8);
  restart();
}

void Adam::restart() {
  for (const Tensor* part : {&state_.mean, &state_.square, &state_.steps, &state_.clean_steps}) {
    store_.context().stream().zero(part->mutable_view());
  }
  std::vector<float> scale(kPackSize);
  scale[0] = scales_loss() ? kernels::kInitialLossScale : 1;
  state_.loss_scale.write(scale);

  std::vector<uint8_t> tags(tags_.channels());
  for (const ParameterStore::Slot& slot : store_.slots()) {
    const Parameter& parameter = *slot.named.parameter;
    const int tag = parameter.group | (parameter.decays() ? kernels::kTagDecays : 0) |
                    (store_.is_frozen(slot) ? kernels::kTagFrozen : 0);
    std::fill_n(tags.begin() + slot.offset / kernels::kAdamChunk, slot.size / kernels::kAdamChunk,
                tag);
  }
  tags_.write(tags);
}

void Adam::step(const Tensor& settings, const Tensor& status) const {
  Stream& stream = store_.context().stream();
  kernels::adam(stream,
                {.weights = store_.weights().mutable_view(),
                 .half_weights = store_.half_weights().mutable_view(),
                 .mean = state_.mean.mutable_view(),
                 .square = state_.square.mutable_view(),
                 .steps = state_.steps.mutable_view(),
                 .tags = tags_.view()},
                store_.gradients().view(), settings.view(), state_.loss_scale.view(), status.view(),
                max_grad_norm_);
  if (scales_loss()) {
    kernels::adapt_loss_scale(stream, status.mutable_view(), state_.loss_scale.mutable_view(),
                              state_.clean_steps.mutable_view());
  }
}

}  // namespace unet
