#include "bench/suite.h"
#include "core/format.h"
#include "kernels/cuda/conv.h"
#include "nn/layers/parameter_store.h"
#include "nn/models/unet/unet.h"

namespace unet::bench {
namespace {

using kernels::cuda::ConvCall;

/// With padded channels, as a GPU would be asked for them.
std::set<ConvCall> calls_of(Shape images) {
  Context context(Device::plan(Backend::kCuda), {Precision::kBf16});
  const UNet network({architecture_named("resnet34"), images.c, kClasses});
  const ParameterStore store(context, network, ParameterStore::Use::kInference);
  network.forward(Tensor::empty(context, images, context.activation_dtype()));
  return context.device().attachment<kernels::cuda::PlannedConvCalls>().calls;
}

}  // namespace

void add_convolution(const Suite& suite, const std::string& name, const ConvCall& call) {
  const auto add = [&](const std::string& pass, const auto& run) {
    suite.add(fmt::format("{}/{}", name, pass), [&suite, call, run]() -> Job {
      return [&stream = suite.context().stream(), run,
              conv = kernels::Convolution{.window = call.window, .slices = call.slices},
              x = suite.tensor(call.x), w = suite.tensor(call.w()), y = suite.tensor(call.y),
              dw = suite.tensor(call.w(), DType::kF32),
              bias = suite.tensor(Shape::vector(call.y.c), DType::kF32)] {
        run(stream, conv, x.mutable_view(), w.view(), y.mutable_view(), bias.view(),
            dw.mutable_view());
      };
    });
  };
  add("forward", [fused = call.fused](Stream& stream, auto conv, View x, ConstView w, View y,
                                      ConstView bias, View) {
    kernels::conv_forward(stream, conv, x, w, {fused.bias ? bias : ConstView(), {}, fused.relu}, y);
  });
  add("input_gradient",
      [](Stream& stream, auto conv, View x, ConstView w, View y, ConstView, View) {
        kernels::conv_input_grad(stream, conv, y, w, {x, GradMode::kOverwrite});
      });
  add("weight_gradient",
      [](Stream& stream, auto conv, View x, ConstView, View y, ConstView, View dw) {
        kernels::conv_weight_grad(stream, conv, x, y, {dw, GradMode::kOverwrite});
      });
}

void add_convolutions(const Suite& suite) {
  const Shape images = suite.map(1, 3);
  std::set<std::string> seen;
  for (ConvCall call : calls_of(images)) {
    if (call.x == images.with_channels(kPackSize)) call.x = images;
    const std::string name = fmt::format("conv{0}x{0}/{1}x{2}_to_{3}x{4}", call.window.size,
                                         call.x.extent(), call.x.c, call.y.extent(), call.y.c);
    if (seen.insert(name).second) add_convolution(suite, name, call);
  }
}

}  // namespace unet::bench
