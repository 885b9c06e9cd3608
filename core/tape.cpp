#include "core/tape.h"

#include <utility>

#include <set>
#include "core/error.h"
#include "core/format.h"
#include "core/span.h"

namespace unet {

GradView Backward::input_grad(size_t input) {
  if (!wants(input)) return {};
  Gradient& gradient = *inputs_[input];
  if (gradient.is_narrow) gradient.widen();
  if (!gradient.value.defined()) {
    gradient.value = Tensor::empty(context_, gradient.shape, gradient.dtype);
  }
  const bool adds = std::exchange(gradient.written, true);
  return {gradient.value.mutable_view(), adds ? GradMode::kAdd : GradMode::kOverwrite};
}

GradView Backward::narrow_input_grad(size_t input) {
  if (!wants(input) || !inputs_[input]->narrow || inputs_[input]->written) return input_grad(input);
  Gradient& gradient = *inputs_[input];
  gradient.written = gradient.is_narrow = true;
  return {gradient.narrow, GradMode::kOverwrite};
}

View Backward::input_grad_to_add_to(size_t input) {
  const GradView gradient = input_grad(input);
  if (gradient.mode == GradMode::kOverwrite) stream().zero(gradient);
  return static_cast<View>(gradient);
}

bool Backward::try_donate(size_t input) {
  Gradient& gradient = *inputs_[input];
  if (gradient.value.defined() || gradient.dtype != output_grad_.dtype()) return false;
  gradient.value = std::exchange(output_grad_, {});
  gradient.written = true;
  return true;
}

Tape::Tape(Context& context, Keeps keeps)
    : context_(context), outer_(std::exchange(context.tape_, this)), keeps_(keeps) {}

Tape::~Tape() {
  context_.tape_ = outer_;
  for (const Node& node : nodes_) {
    for (const auto& input : node.inputs) {
      if (input) --input->uses;
    }
  }
}

void Tape::record(Node node) {
  for (const auto& input : node.inputs) {
    if (input) ++input->uses;
  }
  if (keeps_ == Keeps::kOutline) node.backward = nullptr;
  nodes_.push_back(std::move(node));
}

std::vector<std::shared_ptr<Gradient>> Tape::sources() const {
  std::set<const Gradient*> seen{nullptr};
  std::vector<std::shared_ptr<Gradient>> found;
  for (const Node& node : nodes_) {
    for (const auto& input : node.inputs) {
      if (seen.insert(input.get()).second) found.push_back(input);
    }
    seen.insert(node.output.get());
  }
  return found;
}

void Tape::seed(const Tensor& root, Tensor gradient) {
  if (!root.gradient()) throw Error("backward: the root depends on nothing that wants a gradient");
  if (gradient.shape() != root.shape() || gradient.dtype() != root.gradient()->dtype) {
    throw Error("backward: the seed is {} {}, but the root's gradient is {} {}", gradient.dtype(),
                gradient.shape(), root.gradient()->dtype, root.shape());
  }
  root.gradient()->value = std::move(gradient);
  root.gradient()->written = true;
}

void Tape::backward() {
  while (!nodes_.empty()) {
    const Node node = std::move(nodes_.back());
    nodes_.pop_back();
    if (std::exchange(node.output->written, false)) {  // Otherwise the root does not depend on it.
      const Span span(context_.stream(), node.name, ", backward");
      Backward pass(context_, std::exchange(node.output->value, {}), node.inputs);
      node.backward(pass);
    }
    for (const auto& input : node.inputs) {
      if (input && --input->uses == 0 && input->written && input->on_complete) input->on_complete();
    }
  }
}

}  // namespace unet
