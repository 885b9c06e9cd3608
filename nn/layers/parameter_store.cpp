#include "nn/layers/parameter_store.h"

#include <algorithm>
#include <utility>

#include "kernels/cast.h"
#include "kernels/conv.h"
#include "kernels/optimizer.h"

namespace unet {
namespace {

std::vector<ParameterStore::Slot> lay_out(const std::vector<NamedParameter>& parameters) {
  std::vector<NamedParameter> order(parameters.rbegin(), parameters.rend());
  std::erase_if(order, [](const NamedParameter& named) { return !named.parameter->trained(); });
  std::ranges::stable_sort(order, {}, [](const NamedParameter& named) {
    const bool filter = named.parameter->role == Parameter::kFilter;
    if (!named.parameter->freezes()) return filter ? 0 : 3;
    return filter ? 1 : 2;
  });

  std::vector<ParameterStore::Slot> slots;
  int64_t offset = 0;
  for (const NamedParameter& named : order) {
    const Shape shape = named.parameter->stored_shape();
    slots.push_back(
        {named, offset, round_up(shape.pixels() * padded(shape.c), kernels::kParameterChunk)});
    offset += slots.back().size;
  }
  return slots;
}

Tensor zeros_or_lent(Context& context, Shape shape, DType dtype, const Tensor& lent) {
  return lent.defined() ? Tensor::borrowed(context, lent.mutable_view())
                        : Tensor::zeros(context, shape, dtype);
}

/// One buffer for all parameters of a role.
Tensor bind_untrained(Context& context, std::vector<NamedParameter> parameters,
                      Parameter::Role role, DType dtype, const Tensor& lent) {
  std::erase_if(parameters,
                [&](const NamedParameter& named) { return named.parameter->role != role; });
  int64_t elements = 0;
  for (const auto& [name, parameter] : parameters)
    elements += parameter->stored_shape().pitch(dtype);
  Tensor flat = zeros_or_lent(context, Shape::vector(elements), dtype, lent);

  int64_t offset = 0;
  for (const auto& [name, parameter] : parameters) {
    parameter->value = parameter->operand = flat.slice(offset, parameter->stored_shape());
    offset += parameter->value.view().pitch;
  }
  return flat;
}

}  // namespace

ParameterStore::ParameterStore(Context& context, const Module& module, Use use,
                               const ParameterStore* shared_weights)
    : context_(context), parameters_(module.parameters()), slots_(lay_out(parameters_)) {
  if (use == Use::kTraining) kernels::reserve_conv_workspace(context.stream());
  const auto lent = [&](Tensor ParameterStore::*part) {
    return shared_weights != nullptr ? shared_weights->*part : Tensor();
  };

  const int64_t elements = slots_.empty() ? 0 : slots_.back().offset + slots_.back().size;
  const Shape flat = Shape::matrix(elements / kernels::kParameterChunk, kernels::kParameterChunk);
  weights_ = zeros_or_lent(context, flat, DType::kF32, lent(&ParameterStore::weights_));
  if (context.activation_dtype() != DType::kF32) {
    half_weights_ = zeros_or_lent(context, flat, context.activation_dtype(),
                                  lent(&ParameterStore::half_weights_));
  }
  if (use == Use::kTraining) gradients_ = Tensor::zeros(context, flat, DType::kF32);

  for (Slot& slot : slots_) {
    Parameter& parameter = *slot.named.parameter;
    const Shape shape = parameter.stored_shape();
    const bool narrow = parameter.role == Parameter::kFilter && half_weights_.defined();
    parameter.value = weights_.slice(slot.offset, shape);
    parameter.operand = (narrow ? half_weights_ : weights_).slice(slot.offset, shape);
    if (use == Use::kTraining) {
      slot.gradient = std::make_shared<Gradient>(
          Gradient{.shape = shape, .value = gradients_.slice(slot.offset, shape)});
      parameter.operand.set_gradient(slot.gradient);
    }
  }
  statistics_ = bind_untrained(context, parameters_, Parameter::kStatistic, DType::kF32,
                               lent(&ParameterStore::statistics_));
  counters_ = bind_untrained(context, parameters_, Parameter::kCounter, DType::kI64,
                             lent(&ParameterStore::counters_));
}

ParameterStore::~ParameterStore() {
  for (const auto& [name, parameter] : parameters_) parameter->value = parameter->operand = {};
}

void ParameterStore::refresh_half_weights() const {
  if (!half_weights_.defined()) return;
  kernels::cast(context_.stream(), weights_.view(), half_weights_.mutable_view());
}

void ParameterStore::freeze_to(int group) {
  frozen_groups_ = group;
  for (const Slot& slot : slots_) {
    slot.named.parameter->operand.set_gradient(is_frozen(slot) ? nullptr : slot.gradient);
  }
  // An overflow left in a gradient that is never written again would veto every step.
  context_.stream().zero(gradients_.mutable_view());
}

void ParameterStore::batch_widening() {
  if (!half_weights_.defined()) return;
  half_gradients_ = Tensor::zeros(context_, half_weights_.shape(), half_weights_.dtype());
  for (const Slot& slot : slots_) {
    slot.gradient->narrow = half_gradients_.slice(slot.offset, slot.gradient->shape).mutable_view();
    slot.gradient->widen = [this] { widen_gradients(); };
  }
}

void ParameterStore::widen_gradients() const {
  for (auto slot = slots_.begin(); slot != slots_.end();) {
    const int64_t first = slot->offset;
    int64_t size = 0;
    for (; slot != slots_.end() && std::exchange(slot->gradient->is_narrow, false); ++slot)
      size += slot->size;
    if (size == 0) {
      ++slot;
      continue;
    }
    kernels::cast(context_.stream(), half_gradients_.slice(first, Shape::vector(size)).view(),
                  gradients_.slice(first, Shape::vector(size)).mutable_view());
  }
}

void ParameterStore::finish_gradients() const {
  widen_gradients();
  for (const Slot& slot : slots_) {
    if (!std::exchange(slot.gradient->written, false) && !is_frozen(slot)) {
      context_.stream().zero(slot.gradient->value.mutable_view());
    }
  }
}

}  // namespace unet
