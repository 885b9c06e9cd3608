#include "core/op.h"

namespace unet {

namespace {

Context& context_of(std::string_view op, std::initializer_list<Tensor> inputs) {
  if (inputs.size() == 0 || !inputs.begin()->defined())
    throw Error("{}: its first input is undefined", op);
  return inputs.begin()->context();
}

}  // namespace

Op::Op(std::string_view name, std::initializer_list<Tensor> inputs, Takes takes)
    : name_(name), context_(&context_of(name, inputs)), span_(context_->stream(), name) {
  dtype_ = inputs.begin()->dtype();
  partition_ = inputs.begin()->partition();
  require(
      dtype_ == context_->activation_dtype() || (takes == Takes::kFp32Too && dtype_ == DType::kF32),
      "expected {} activations, got {}", context_->activation_dtype(), dtype_);

  for (const Tensor& input : inputs) {
    if (input.defined()) {
      require(&input.context() == context_, "its inputs belong to two contexts, on {} and on {}",
              context_->device().info().name, input.context().device().info().name);
    }
    gradients_.push_back(input.gradient());
    records_ = records_ || (context_->tape() != nullptr && input.gradient() != nullptr);
  }
  if (Trace* const open = context_->trace()) open->begin(name, inputs);
}

void Op::expect(std::string_view role, const Tensor& tensor, Shape shape, DType dtype) const {
  require(!tensor.defined() || (tensor.shape() == shape && tensor.dtype() == dtype),
          "expected {} of {} {}, got {} {}", role, dtype, shape, tensor.dtype(), tensor.shape());
}

void Op::on_backward(Tensor& output, std::function<void(Backward&)> backward) const {
  if (!records_) return;
  output.set_gradient(
      std::make_shared<Gradient>(Gradient{.shape = output.shape(), .dtype = output.dtype()}));
  context_->tape()->record(
      {gradients_, output.gradient(), std::move(backward), std::string(name_)});
}

}  // namespace unet
