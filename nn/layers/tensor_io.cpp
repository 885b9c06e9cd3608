#include "nn/layers/tensor_io.h"

#include <algorithm>

#include "core/error.h"
#include "core/format.h"
#include "core/half.h"

namespace unet {
namespace {

/// One more than the steps that the host may be ahead of the device.
constexpr size_t kStagingBuffers = 4;

/// Calls `run` with a value of the host's type for `dtype`.
template <class Run>
auto with_host_type(DType dtype, const Run& run) {
  if (!is_padded(dtype)) throw Error("expected a floating-point tensor, got {}", dtype);
  if (dtype == DType::kF16) return run(Half());
  return dtype == DType::kBF16 ? run(BFloat16()) : run(float());
}

void require_count(Shape shape, size_t values) {
  if (shape.pixels() * shape.c != static_cast<int64_t>(values))
    throw Error("a tensor of shape {} cannot be made of {} values", shape, values);
}

std::vector<std::byte> as_stored(Shape shape, DType dtype, const std::vector<float>& values) {
  require_count(shape, values.size());
  std::vector<std::byte> bytes(shape.bytes(dtype));
  with_host_type(dtype, [&]<class T>(T /*type*/) {
    for (int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
      const float* const first = values.data() + pixel * shape.c;
      std::transform(first, first + shape.c,
                     reinterpret_cast<T*>(bytes.data()) + pixel * padded(shape.c),
                     [](float value) { return T(value); });
    }
  });
  return bytes;
}

}  // namespace

Tensor to_tensor(Context& context, Shape shape, const std::vector<float>& values,
                 std::optional<DType> dtype) {
  Tensor tensor = Tensor::empty(context, shape, dtype.value_or(context.activation_dtype()));
  tensor.write(as_stored(shape, tensor.dtype(), values));
  return tensor;
}

Tensor to_tensor(Context& context, Shape shape, const std::vector<int64_t>& values) {
  require_count(shape, values.size());
  Tensor tensor = Tensor::empty(context, shape, DType::kI64);
  tensor.write(values);
  return tensor;
}

std::vector<float> to_vector(const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  std::vector<float> values(shape.pixels() * shape.c);
  with_host_type(tensor.dtype(), [&]<class T>(T /*type*/) {
    const std::vector<T> stored = tensor.read<T>();
    for (int64_t i = 0; i < std::ssize(values); ++i)
      values[i] = static_cast<float>(stored[i / shape.c * padded(shape.c) + i % shape.c]);
  });
  return values;
}

void assign(const Tensor& to, const Tensor& from) {
  if (!to.defined() || !from.defined()) throw Error("assign: a tensor is undefined");
  if (&to.context() != &from.context()) throw Error("assign: the tensors belong to two contexts");
  if (to.shape() != from.shape() || to.dtype() != from.dtype()) {
    throw Error("assign: expected {} {}, got {} {}", to.dtype(), to.shape(), from.dtype(),
                from.shape());
  }
  to.context().stream().copy(from.view(), to.mutable_view());
}

Tensor InputBuffer::upload(Shape shape, const std::vector<float>& values) {
  const DType dtype = context_.activation_dtype();
  return send(shape, dtype, as_stored(shape, dtype, values));
}

Tensor InputBuffer::upload(Shape shape, const std::vector<int64_t>& values) {
  require_count(shape, values.size());
  return send(shape, DType::kI64, std::as_bytes(std::span(values)));
}

Tensor InputBuffer::send(Shape shape, DType dtype, std::span<const std::byte> bytes) {
  if (bytes.empty()) return Tensor::empty(context_, shape, dtype);
  if (storage_.dtype() != dtype || storage_.view().bytes() < std::ssize(bytes)) {
    context_.stream().synchronize();
    ring_.clear();
    while (ring_.size() < kStagingBuffers) ring_.emplace_back(context_.device(), bytes.size());
    storage_ = Tensor::empty(context_, shape, dtype);
  }
  Staging& staging = ring_[uploads_++ % ring_.size()];
  staging.copied.synchronize();
  std::ranges::copy(bytes, staging.memory.as<std::byte>());

  Tensor tensor = storage_.slice(0, shape);
  context_.stream().upload(staging.memory.as<void>(), tensor.mutable_view());
  context_.stream().record(staging.copied);
  return tensor;
}

}  // namespace unet
