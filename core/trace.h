#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/tensor.h"

namespace unet {

/// What an op's result depends on besides its inputs, such as {"stride", 2}.
using TraceAttributes = std::initializer_list<std::pair<std::string_view, int64_t>>;

/// One call of an op. Tensors go by name, and an undefined one has an empty name.
struct TraceNode {
  std::string op;
  std::vector<std::string> inputs;  ///< As they were given to the Op.
  std::string output;
  std::map<std::string, int64_t> attributes;

  bool operator==(const TraceNode&) const = default;
};

/// Records the ops that run in its scope, as torch.jit.trace does. The tape cannot serve: it has
/// only ops with gradients, and no attributes.
///
/// It tells tensors apart by where they lie, and so keeps them all alive. That is free on a plan
/// device, which is the only kind that it takes.
class Trace : Immovable {
 public:
  explicit Trace(Context& context);
  ~Trace();

  /// Names a tensor that no op makes: an input or a parameter.
  void declare(const Tensor& tensor, std::string name);
  /// Throws InputError if an op did not say what it made, or if no op made this.
  std::string name_of(const Tensor& tensor) const;
  const std::vector<TraceNode>& nodes() const { return nodes_; }

 private:
  friend class Op;

  void begin(std::string_view op, std::initializer_list<Tensor> inputs);
  void finish(const Tensor& output, TraceAttributes attributes);

  Context& context_;
  std::vector<TraceNode> nodes_;
  std::vector<Tensor> kept_;
  std::map<std::pair<const void*, Shape>, std::string> names_;
};

}  // namespace unet
