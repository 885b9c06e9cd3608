#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "core/error.h"
#include "core/format.h"
#include "core/span.h"
#include "core/tape.h"
#include "core/tensor.h"
#include "core/trace.h"

namespace unet {

/// One call of a differentiable op: checks its inputs, allocates its output, records its gradient.
/// Profiles show the work that is queued while it lives under its name.
class Op {
 public:
  /// What the first input may be.
  enum class Takes : uint8_t { kActivations, kFp32Too };

  /// The first input sets the context and the output's type; others may be undefined.
  /// Throws unless all belong to one context.
  Op(std::string_view name, std::initializer_list<Tensor> inputs,
     Takes takes = Takes::kActivations);

  Context& context() const { return *context_; }
  Stream& stream() const { return context_->stream(); }

  template <class... Args>
  void require(bool condition, fmt::format_string<Args...> format, Args&&... args) const {
    if (!condition) throw Error("{}: {}", name_, fmt::format(format, std::forward<Args>(args)...));
  }

  /// Throws unless `tensor` is undefined, or has this shape and type.
  void expect(std::string_view role, const Tensor& tensor, Shape shape, DType dtype) const;

  /// Of the first input's type and shards.
  Tensor output(Shape shape) const { return output(shape, dtype_).with_partition(partition_); }
  Tensor output(Shape shape, DType dtype) const { return Tensor::empty(*context_, shape, dtype); }

  /// Whether a backward pass may come through this op, and whether it will ask for that input's
  /// gradient.
  bool records() const { return records_; }
  bool wants(size_t input) const { return records_ && gradients_[input] != nullptr; }
  /// Nothing records or traces it, so it may fuse steps whose inputs those would need.
  bool is_inference() const { return !records_ && context_->trace() == nullptr; }

  /// A handle for the backward function to keep; undefined if it will not be read.
  Tensor save(const Tensor& tensor, bool needed = true) const {
    return records_ && needed ? tensor.detached() : Tensor();
  }

  /// States what the op has made, for a Trace. A network with an op that does not cannot be traced.
  void trace(const Tensor& output, TraceAttributes attributes = {}) const {
    if (Trace* const open = context_->trace()) open->finish(output, attributes);
  }

  /// States how the gradient of `output` reaches the inputs. Does nothing unless records().
  void on_backward(Tensor& output, std::function<void(Backward&)> backward) const;

 private:
  std::string_view name_;
  Context* context_;
  Span span_;
  DType dtype_ = DType::kF32;
  std::shared_ptr<const RowPartition> partition_;
  bool records_ = false;
  std::vector<std::shared_ptr<Gradient>> gradients_;
};

}  // namespace unet
