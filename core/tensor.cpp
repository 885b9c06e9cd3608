#include "core/tensor.h"

#include "core/error.h"
#include "core/format.h"

namespace unet {
namespace {

void require_size(const ConstView& view, size_t host_bytes) {
  if (static_cast<int64_t>(host_bytes) != view.bytes()) {
    throw Error("a {} tensor of shape {} stores {} bytes, not {}", view.dtype, view.shape,
                view.bytes(), host_bytes);
  }
}

}  // namespace

Tensor Tensor::empty(Context& context, Shape shape, DType dtype) {
  if (shape.n < 0 || shape.h < 0 || shape.w < 0 || shape.c < 0) {
    throw Error("a tensor cannot have the shape {}", shape);
  }
  Tensor tensor;
  tensor.context_ = &context;
  tensor.storage_ =
      std::make_shared<Buffer>(context.device().allocator().allocate(shape.bytes(dtype)));
  tensor.view_ = tensor.storage_->view(shape, dtype);
  return tensor;
}

Tensor Tensor::zeros(Context& context, Shape shape, DType dtype) {
  Tensor tensor = empty(context, shape, dtype);
  context.stream().zero(tensor.view_);
  return tensor;
}

Tensor Tensor::borrowed(Context& context, View view) {
  Tensor tensor;
  tensor.context_ = &context;
  tensor.view_ = view;
  return tensor;
}

Tensor Tensor::slice(int64_t offset, Shape shape) const {
  const int64_t first_byte = offset * size_of(dtype());
  if (offset < 0 || first_byte + shape.bytes(dtype()) > view_.bytes()) {
    throw Error("slice: {} from element {} does not fit in {}", shape, offset, view_.shape);
  }
  Tensor part;
  part.context_ = context_;
  part.storage_ = storage_;
  part.view_ = View(view_.data + first_byte, shape, dtype());
  return part;
}

void Tensor::write(std::span<const std::byte> bytes) const {
  require_size(view_, bytes.size());
  context_->stream().upload(bytes.data(), view_);
  context_->stream().synchronize();
}

void Tensor::read(std::span<std::byte> bytes) const {
  require_size(view_, bytes.size());
  context_->stream().download(view_, bytes.data());
  context_->stream().synchronize();
}

}  // namespace unet
