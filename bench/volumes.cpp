#include <bit>

#include "bench/suite.h"
#include "core/format.h"
#include "core/tape.h"
#include "kernels/cuda/conv.h"
#include "nn/layers/parameter_store.h"
#include "nn/models/nnunet/nnunet.h"
#include "nn/ops/volume/avg_pool3d.h"
#include "nn/ops/volume/conv_transpose3d.h"
#include "nn/weights/state.h"

namespace unet::bench {
namespace {

constexpr int64_t kPatches = 2;
constexpr Index3 kHalving{2, 2, 2};

/// nnU-Net's plan for a cube, which it halves down to a side of 4.
NnUNetOptions network_for(int64_t side) {
  NnUNetOptions options{.patch_size = {side, side, side}};
  for (int64_t stride = 1; side / stride >= 4; stride *= 2) {
    options.features.push_back(std::min<int64_t>(32 * stride, 320));
    options.kernel_sizes.push_back({3, 3, 3});
    options.strides.push_back(stride == 1 ? Index3{1, 1, 1} : kHalving);
  }
  options.encoder_depths.assign(options.stages(), 2);
  options.decoder_depths.assign(options.stages() - 1, 2);
  return options;
}

Shape patches_of(const NnUNetOptions& options) {
  return volume_shape(kPatches, options.patch_size, 1);
}

void add_volume_convolutions(const Suite& suite, const NnUNetOptions& options) {
  Context context(Device::plan(Backend::kCuda), {Precision::kBf16});
  const NnUNet network(options, 1, kClasses);
  const ParameterStore store(context, network, ParameterStore::Use::kInference);
  network.forward(Tensor::empty(context, patches_of(options), context.activation_dtype()));
  for (auto call : context.device().attachment<kernels::cuda::PlannedConvCalls>().calls) {
    if (!call.slices) continue;
    if (call.x.c == kPackSize) call.x = patches_of(options);
    add_convolution(suite,
                    fmt::format("volumes/conv3x3x3/{0}x{0}x{0}x{1}_to_{2}x{2}x{2}x{3}", call.x.h,
                                call.x.c, call.y.h, call.y.c),
                    call);
  }
}

void add_volume_kernels(const Suite& suite, int64_t side) {
  const Extent slice{side, side};
  const Shape fine = volume_shape(kPatches, {side, side, side}, 32);
  const Shape coarse = volume_shape(kPatches, {side / 2, side / 2, side / 2}, 64);
  const Operand vector{Shape::vector(fine.c), DType::kF32};
  add_op(suite, "volumes/instance_norm", {{fine}, vector, vector},
         [](const Inputs& in) { return instance_norm(in[0], in[1], in[2], {.leaky_relu = true}); });
  add_op(suite, "volumes/instance_norm_residual", {{fine}, vector, vector, {fine}},
         [](const Inputs& in) {
           return instance_norm(in[0], in[1], in[2], {in[3], true});
         });
  add_op(suite, "volumes/avg_pool", {{fine}},
         [=](const Inputs& in) { return avg_pool3d(in[0], slice, kHalving); });
  add_op(suite, "volumes/conv_transpose_concat",
         {{coarse}, {filter3d_shape(coarse.c, kHalving, fine.c)}, vector, {fine}},
         [=](const Inputs& in) {
           return conv_transpose3d_concat(in[0], {slice / 2, kHalving, in[1], in[2]}, in[3]);
         });
}

Job passing(const Suite& suite, const NnUNetOptions& options, bool backward) {
  struct State {
    State(Context& context, const NnUNetOptions& options)
        : network(options, 1, kClasses), store(context, network) {}
    NnUNet network;
    ParameterStore store;
  };
  Context& context = suite.context();
  const auto state = std::make_shared<State>(context, options);
  load_state(state->store, 0);
  const Tensor patches = suite.tensor(patches_of(options)).detached();
  if (!backward) return [state, patches] { state->network.forward(patches); };
  const Tensor seed = suite.tensor(patches.shape().with_channels(kClasses));
  return [&context, state, patches, seed] {
    const ModeScope training(context, Mode::kTrain);
    Tape tape(context);
    tape.backward(state->network.forward(patches), seed);
    state->store.finish_gradients();
  };
}

}  // namespace

void add_volumes(const Suite& suite) {
  const auto side = static_cast<int64_t>(std::bit_floor<uint64_t>(suite.map(4, 1).h));
  const NnUNetOptions options = network_for(std::min<int64_t>(side, 128));
  add_volume_convolutions(suite, options);
  add_volume_kernels(suite, options.patch_size[0]);
  for (const bool backward : {false, true}) {
    suite.add(
        backward ? "volumes/network/forward_and_backward" : "volumes/network/forward",
        [=, &suite] { return passing(suite, options, backward); }, kPatches);
  }
}

}  // namespace unet::bench
