#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/context.h"
#include "core/immovable.h"
#include "core/tensor.h"

namespace unet {

/// What an op's backward function works with. Inputs are numbered as they were given to the Op.
class Backward {
 public:
  Backward(Context& context, Tensor output_grad, std::span<const std::shared_ptr<Gradient>> inputs)
      : context_(context), output_grad_(std::move(output_grad)), inputs_(inputs) {}

  Context& context() const { return context_; }
  Stream& stream() const { return context_.stream(); }

  /// The function is its only reader, so it may change it in place.
  View output_grad() const { return output_grad_.mutable_view(); }

  Tensor take_output_grad() { return std::exchange(output_grad_, {}); }
  bool wants(size_t input) const { return inputs_[input] != nullptr; }

  /// Where an input's gradient goes. Each call must be followed by a kernel that writes there, in
  /// the order of the calls, since two inputs may be the same tensor.
  GradView input_grad(size_t input);
  /// The same for a kernel that would rather write the activations' type, where it may.
  GradView narrow_input_grad(size_t input);
  /// For a function that adds to only some of it: zeros, if it is the first to write.
  View input_grad_to_add_to(size_t input);

  /// Makes the output's gradient the input's without a copy, if the input has none yet.
  /// It must be the function's last use of either.
  bool try_donate(size_t input);

 private:
  Context& context_;
  Tensor output_grad_;
  std::span<const std::shared_ptr<Gradient>> inputs_;
};

/// Records the ops that run in its scope, and runs their backward functions in reverse.
/// Tapes nest: ops record on the innermost.
class Tape : Immovable {
 public:
  struct Node {
    std::vector<std::shared_ptr<Gradient>> inputs;  ///< Null where none is wanted.
    std::shared_ptr<Gradient> output;
    std::function<void(Backward&)> backward;
    std::string name;
  };

  /// An outline drops each backward function at once, and with it all that the op has saved.
  enum class Keeps : uint8_t { kAll, kOutline };

  explicit Tape(Context& context, Keeps keeps = Keeps::kAll);
  ~Tape();

  void record(Node node);

  /// The gradients that the recorded ops add to, but for those of their own outputs.
  std::vector<std::shared_ptr<Gradient>> sources() const;

  /// Sets the gradient of `root`, which the backward pass may overwrite.
  static void seed(const Tensor& root, Tensor gradient);
  /// Propagates the gradients that have been seeded, or written by inner tapes. Each op's saved
  /// tensors and output gradient are freed as soon as it has run. The tape is empty afterwards.
  void backward();
  void backward(const Tensor& root, Tensor gradient) {
    seed(root, std::move(gradient));
    backward();
  }

 private:
  Context& context_;
  Tape* outer_;
  Keeps keeps_;
  std::vector<Node> nodes_;
};

}  // namespace unet
