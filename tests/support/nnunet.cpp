#include "tests/support/nnunet.h"

#include "core/tape.h"
#include "nn/weights/state.h"
#include "tests/support/shards.h"

namespace unet::test {

NnUNetOptions planned_nnunet(const Index3& patch, int64_t stages) {
  NnUNetOptions options{.patch_size = patch,
                        .features = std::vector<int64_t>(stages),
                        .kernel_sizes = std::vector<Index3>(stages, {3, 3, 3}),
                        .strides = std::vector<Index3>(stages, {2, 2, 2}),
                        .encoder_depths = std::vector<int64_t>(stages, 2),
                        .decoder_depths = std::vector<int64_t>(stages - 1, 2)};
  options.strides[0] = {1, 1, 1};
  for (int64_t stage = 0; stage < stages; ++stage)
    options.features[stage] = std::min<int64_t>(32 << stage, 320);
  return options;
}

NnUNetOptions narrow_nnunet(const Index3& patch, bool residual) {
  NnUNetOptions options{.residual = residual,
                        .is_2d = patch[0] == 1,
                        .patch_size = patch,
                        .features = {6, 8, 12, 12},
                        .kernel_sizes = {{1, 3, 3}, {3, 3, 3}, {3, 3, 3}, {3, 3, 3}},
                        .strides = {{1, 1, 1}, {1, 2, 2}, {2, 2, 2}, {2, 2, 1}},
                        .encoder_depths = {1, 2, 2, 1},
                        .decoder_depths = {1, 2, 1}};
  for (int64_t stage = 0; options.is_2d && stage < options.stages(); ++stage)
    options.kernel_sizes[stage][0] = options.strides[stage][0] = 1;
  return options;
}

std::set<kernels::cuda::ConvCall> planned_calls(const NnUNetOptions& options, Precision precision) {
  Context context(Device::plan(Backend::kCuda), {precision});
  const auto empty = [&](Shape shape) {
    return Tensor::empty(context, shape, context.activation_dtype());
  };
  NnUNetPass(context, options, 1, 3)
      .run(empty(volume_shape(2, options.patch_size, 1)),
           [&](const Tensor& logits) { return empty(logits.shape()); });
  return context.device().attachment<kernels::cuda::PlannedConvCalls>().calls;
}

NnUNetPass::NnUNetPass(Context& context, const NnUNetOptions& options, int64_t channels,
                       int64_t outputs)
    : network(options, channels, outputs), store(context, network) {}

void NnUNetPass::draw_weights() const {
  load_state(store, 1);
  for (const auto& [name, parameter] : store.parameters()) {
    if (parameter->role == Parameter::kFilter) continue;
    std::vector<float> values = parameter->read();
    const Random noise = Random(2).fork(name);
    for (size_t i = 0; i < values.size(); ++i) values[i] += 0.3F * noise.normal(i);
    parameter->value.write(parameter->to_stored(values));
  }
}

void NnUNetPass::run(const Tensor& patches,
                     const std::function<Tensor(const Tensor&)>& seed_of) const {
  const ModeScope training(store.context(), Mode::kTrain);
  Tape tape(store.context());
  for (const Tensor& head : network.forward_all(patches)) Tape::seed(head, seed_of(head));
  tape.backward();
  store.finish_gradients();
}

NnUNetPass::Result NnUNetPass::run(const Array& patches) const {
  Context& context = store.context();
  Communicator& ranks = context.communicator();
  const DType dtype = context.activation_dtype();
  const auto slabs = ranks.size() > 1 ? RowPartition::even(patches.shape.h, ranks.size(),
                                                           network.traits().row_unit)
                                      : nullptr;
  const Interval own = slabs ? slabs->of(ranks.rank()) : Interval{0, patches.shape.h};
  Result result;
  run(upload(context, rows_of(patches, own), dtype).with_partition(slabs), [&](const Tensor& head) {
    const Array& logits = result.logits.emplace_back(download(head));
    return upload(context, add({logits.shape}, logits, 0x1p-6), dtype);
  });
  ranks.all_reduce(context.stream(), store.gradients().mutable_view());
  result.gradients = download(store.gradients());
  return result;
}

}  // namespace unet::test
