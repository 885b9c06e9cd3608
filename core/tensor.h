#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/allocator.h"
#include "core/context.h"
#include "core/row_partition.h"
#include "core/view.h"

namespace unet {

struct Gradient;

/// A handle to device memory with a shape; copies share the memory. A default-made tensor is
/// undefined, and stands for an absent operand.
class Tensor {
 public:
  Tensor() = default;

  /// Unwritten, padding included: the kernel that fills it writes the zeros too.
  static Tensor empty(Context& context, Shape shape, DType dtype);
  static Tensor zeros(Context& context, Shape shape, DType dtype);

  /// Memory of the context's device that somebody else owns, for longer than this is used.
  static Tensor borrowed(Context& context, View view);

  bool defined() const { return context_ != nullptr; }
  Context& context() const { return *context_; }
  const Shape& shape() const { return view_.shape; }
  Extent extent() const { return view_.shape.extent(); }
  int64_t channels() const { return view_.shape.c; }
  DType dtype() const { return view_.dtype; }

  ConstView view() const { return view_; }
  View mutable_view() const { return view_; }

  /// The memory from stored element `offset` on, seen with another shape. It tracks no gradient.
  Tensor slice(int64_t offset, Shape shape) const;

  /// Some images of a batch, in the same way. Shards stay shards.
  Tensor images(Interval which) const {
    return slice(which.first * extent().pixels() * view_.pitch, shape().with_batch(which.size()))
        .with_partition(partition_);
  }
  Tensor image(int64_t n) const { return images({n, n + 1}); }

  /// Null, unless it is one rank's shard of images whose other rows lie on other ranks.
  const std::shared_ptr<const RowPartition>& partition() const { return partition_; }
  /// The same tensor, gradient and all, as part of that division or of none.
  Tensor with_partition(std::shared_ptr<const RowPartition> partition) const {
    Tensor same = *this;
    same.partition_ = std::move(partition);
    return same;
  }
  // Their names in release 0.1.
  const std::shared_ptr<const RowPartition>& bands() const { return partition(); }
  Tensor with_bands(std::shared_ptr<const RowPartition> rows) const {
    return with_partition(std::move(rows));
  }

  /// Which rows of the whole images it holds, and their size.
  Interval rows() const {
    return partition_ ? partition_->of(context_->communicator().rank()) : Interval{0, shape().h};
  }
  Extent whole_extent() const { return {partition_ ? partition_->height() : shape().h, shape().w}; }

  /// Where this tensor's gradient collects, or null if it needs none.
  const std::shared_ptr<Gradient>& gradient() const { return gradient_; }
  void set_gradient(std::shared_ptr<Gradient> gradient) { gradient_ = std::move(gradient); }
  Tensor detached() const { return defined() ? images({0, shape().n}) : Tensor(); }

  /// Copy the stored bytes, padding included, and wait for the device. Not for use inside a step.
  void write(std::span<const std::byte> bytes) const;
  void read(std::span<std::byte> bytes) const;

  template <class T>
  void write(const std::vector<T>& values) const {
    write(std::as_bytes(std::span(values)));
  }

  template <class T>
  std::vector<T> read() const {
    std::vector<T> values(view_.bytes() / sizeof(T));
    read(std::as_writable_bytes(std::span(values)));
    return values;
  }

 private:
  Context* context_ = nullptr;
  std::shared_ptr<Buffer> storage_;
  View view_;
  std::shared_ptr<Gradient> gradient_;
  std::shared_ptr<const RowPartition> partition_;
};

/// The gradient of one tensor, while the backward pass adds it up. It does not keep the tensor
/// alive.
struct Gradient {
  Shape shape;
  DType dtype = DType::kF32;
  Tensor value;          ///< Allocated at the first contribution, unless the owner has set it.
  bool written = false;  ///< The first contribution overwrites, so nothing is zeroed beforehand.
  int uses = 0;          ///< By recorded ops whose backward function has yet to run.
  /// Called when a backward pass has made its last contribution.
  std::function<void()> on_complete;

  /// If the owner sets both, the first contribution may be left here in the activations' type.
  /// `widen` moves it to `value`, with any others that wait, in fewer launches than one each.
  View narrow;
  std::function<void()> widen;
  bool is_narrow = false;
};

}  // namespace unet
