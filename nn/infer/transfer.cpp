#include "nn/infer/transfer.h"

#include "core/error.h"
#include "core/format.h"
#include "kernels/cast.h"

namespace unet {
namespace {

bool is_gpu(const Context& context) { return context.device().backend() == Backend::kCuda; }

void require_reach(const Context& context, const Samples& samples) {
  if (samples.on_gpu && !is_gpu(context))
    throw InputError("a predictor on the CPU cannot use a GPU's memory");
}

/// A GPU's attachment: where its results land, to be laid out as the caller wants.
struct HostSide {
  explicit HostSide(Device& /*gpu*/) {}
  std::unique_ptr<Device> cpu = Device::cpu({.threads = 1, .check_memory = false});
};

}  // namespace

Reachable::Reachable(Context& context, const Samples& given) : samples(given) {
  require_reach(context, given);
  if (given.on_gpu || !is_gpu(context)) return;
  const View span = given.span();
  copy = Tensor::empty(context, span.shape, DType::kU8);
  copy.write(std::span(span.data, span.bytes()));
  samples.data = copy.mutable_view().data + (given.data - span.data);
  samples.on_gpu = true;
}

Samples samples_of(const Tensor& tensor) {
  return Samples::of(tensor.view(), is_gpu(tensor.context()));
}

Tensor receive(Context& context, const Samples& from) {
  Tensor tensor = Tensor::zeros(context, from.shape, DType::kF32);
  kernels::copy_samples(context.stream(), Reachable(context, from).samples, samples_of(tensor));
  return tensor;
}

void deliver(const Tensor& from, const Samples& to, float factor) {
  Context& context = from.context();
  require_reach(context, to);
  if (from.shape() != to.shape) throw Error("deliver: {} does not fill {}", from.shape(), to.shape);
  const Tensor plain = from.dtype() == DType::kU8 ? from : converted(from, DType::kF32);
  if (to.on_gpu || !is_gpu(context))
    return kernels::copy_samples(context.stream(), samples_of(plain), to, factor);
  if (!context.device().runs_kernels()) return;

  Device& host = *context.device().attachment<HostSide>().cpu;
  const Buffer landed = host.allocator().allocate(plain.view().bytes());
  plain.read(std::span(landed.data(), landed.bytes()));
  kernels::copy_samples(host.stream(),
                        Samples::of(landed.view(plain.shape(), plain.dtype()), false), to, factor);
}

Tensor converted(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  Tensor result = Tensor::empty(tensor.context(), tensor.shape(), dtype);
  kernels::cast(tensor.context().stream(), tensor.view(), result.mutable_view());
  return result;
}

}  // namespace unet
