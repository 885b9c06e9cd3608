#include "core/trace.h"

#include "core/error.h"
#include "core/format.h"

namespace unet {

Trace::Trace(Context& context) : context_(context) {
  if (context.device().runs_kernels() || context.trace_ != nullptr)
    throw Error("a trace needs a plan device to itself");
  context.trace_ = this;
}

Trace::~Trace() { context_.trace_ = nullptr; }

void Trace::declare(const Tensor& tensor, std::string name) {
  kept_.push_back(tensor);
  names_[{tensor.view().data, tensor.shape()}] = std::move(name);
}

std::string Trace::name_of(const Tensor& tensor) const {
  if (!nodes_.empty() && nodes_.back().output.empty())
    throw InputError("the op '{}' cannot be traced", nodes_.back().op);
  if (!tensor.defined()) return "";
  const auto found = names_.find({tensor.view().data, tensor.shape()});
  if (found == names_.end()) {
    throw InputError("a tensor of {} is neither the input, a parameter nor an op's whole result",
                     tensor.shape());
  }
  return found->second;
}

void Trace::begin(std::string_view op, std::initializer_list<Tensor> inputs) {
  TraceNode node{std::string(op)};
  for (const Tensor& input : inputs) node.inputs.push_back(name_of(input));
  nodes_.push_back(std::move(node));
}

void Trace::finish(const Tensor& output, TraceAttributes attributes) {
  TraceNode& node = nodes_.back();
  node.output = fmt::format("%{}", nodes_.size());
  for (const auto& [name, value] : attributes) node.attributes.emplace(name, value);
  declare(output, node.output);
}

}  // namespace unet
