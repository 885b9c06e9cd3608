#include <algorithm>
#include <cmath>
#include <map>

#include "core/tape.h"
#include "nn/losses/cross_entropy.h"
#include "nn/models/unet/unet.h"
#include "nn/weights/state.h"
#include "tests/support/array.h"
#include "tests/support/step.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

std::map<std::string, Parameter*> by_name(const Module& model) {
  std::map<std::string, Parameter*> found;
  for (const auto& [name, parameter] : model.parameters()) found[name] = parameter;
  return found;
}

TEST(UNetModel, HasFastaisParameters) {
  const UNet model({architecture_named("resnet34"), 3, 12});
  EXPECT_EQ(model.parameter_count(), 41'222'168);
  const auto parameters = by_name(model);
  const auto expect = [&](const char* name, const std::vector<int64_t>& dims, int group) {
    EXPECT_EQ(parameters.at(name)->dims, dims) << name;
    EXPECT_EQ(parameters.at(name)->group, group) << name;
  };
  expect("layers.0.0.weight", {64, 3, 7, 7}, 0);
  expect("layers.0.5.0.downsample.1.num_batches_tracked", {}, 0);
  expect("layers.0.6.5.bn2.running_var", {256}, 1);
  expect("layers.3.0.0.weight", {1024, 512, 3, 3}, 2);
  expect("layers.5.shuf.0.0.bias", {1024}, 2);
  expect("layers.7.conv1.0.weight", {96, 192, 3, 3}, 2);
  expect("layers.11.convpath.1.0.weight", {99, 99, 3, 3}, 2);
  expect("layers.12.0.weight", {12, 99, 1, 1}, 2);
  EXPECT_LT(UNet({architecture_named("tiny"), 3, 12}).parameter_count(), 1'000'000);
}

TEST(UNetModel, StartsAsFastaiDoes) {
  const UNet model({architecture_named("resnet18"), 3, 100});
  const auto parameters = by_name(model);
  const auto draw = [&](const char* name) { return parameters.at(name)->draw(Random(1)); };
  const auto expect_variance = [&](const char* name, double want) {
    const std::vector<float> values = draw(name);
    double sum = 0;
    for (const float value : values) sum += double{value} * value;
    const auto count = static_cast<double>(values.size());
    // Four standard errors, if only a quarter of the values are independent.
    EXPECT_NEAR(sum / count / want, 1, 4 * std::sqrt(8 / count)) << name;
  };
  expect_variance("layers.0.5.0.conv1.weight", 2.0 / (128 * 9));  // By the fan-out.
  expect_variance("layers.7.conv1.0.weight", 2.0 / (192 * 9));
  expect_variance("layers.8.0.0.weight", 2.0 / 96);
  expect_variance("layers.12.0.weight", 1.0 / (3 * 99));
  EXPECT_LE(std::ranges::max(draw("layers.12.0.weight")), 1 / std::sqrt(99.0F));
  EXPECT_NEAR(std::ranges::max(draw("layers.12.0.bias")), 0.025, 0.015);
  EXPECT_EQ(draw("layers.4.bn.bias")[0], 1e-3F);
  EXPECT_EQ(draw("layers.0.1.bias")[0], 0);
  EXPECT_EQ(draw("layers.3.0.0.bias")[0], 0);

  const std::vector<float> shuffle = draw("layers.8.0.0.weight");
  const auto row = [&](int64_t k) { return std::vector(&shuffle[k * 96], &shuffle[(k + 1) * 96]); };
  EXPECT_EQ(row(4), row(7));
  EXPECT_NE(row(3), row(4));
}

class UNetPass : public OnTarget {
 protected:
  /// The gradients of one training pass of the tiny network, on images of an odd size.
  static Array pass(Context& context, bool frozen = false) {
    const UNet model({architecture_named("tiny"), 3, 4});
    ParameterStore store(context, model, ParameterStore::Use::kTraining);
    load_state(store, 1);
    store.freeze_to(frozen ? Parameter::kDecoderGroup : 0);
    const Shape shape{3, 45, 38, 3};
    const Array classes =
        Array::of(shape.with_channels(1), [](auto, int64_t y, auto, auto) { return y % 4; });
    const Tensor labels = upload(context, classes, DType::kU8);

    const int64_t in_use = context.device().allocator().in_use();
    {
      const ModeScope training(context, Mode::kTrain);
      Tape tape(context);
      const Tensor loss =
          cross_entropy(model.forward(upload(context, Array::normal(shape, 2), DType::kF32)),
                        labels, count_labelled(labels));
      tape.backward(loss, upload(context, {Shape::vector(1), {1}}, DType::kF32));
      store.finish_gradients();
      EXPECT_LT(context.device().allocator().in_use() - in_use, 1024)
          << "backward has kept activations";
    }
    return download(store.gradients());
  }
};
UNET_TEST_ON(UNetPass, fp32_targets());

TEST_P(UNetPass, AgreesWithOneCpuThread) {
  if (!GetParam().device.gpu) {
    EXPECT_EQ(pass(*Target{}.open({.threads = 5})).values,
              pass(*Target{}.open({.threads = 1})).values);
    return;
  }
  const auto cpu = Target{}.open({.threads = 1});
  expect_exact_but_for_flips({{3, 45, 38, 3}}, Precision::kFp32, [&](const StepCase& step) {
    return compare_steps(step.run(context()), step.run(*cpu));
  });
}

TEST_P(UNetPass, FreezingStopsOnlyTheEncodersFilters) {
  const Array all = pass(context());
  const Array frozen = pass(context(), true);
  const UNet model({architecture_named("tiny"), 3, 4});
  const ParameterStore store(context(), model, ParameterStore::Use::kInference);
  for (const ParameterStore::Slot& slot : store.slots()) {
    const auto part = [&](const Array& a) {
      return std::vector(a.values.begin() + slot.offset,
                         a.values.begin() + slot.offset + slot.size);
    };
    const bool stopped =
        slot.named.name.starts_with("layers.0.") && slot.named.parameter->dims.size() == 4;
    EXPECT_EQ(part(frozen), stopped ? std::vector<double>(slot.size) : part(all))
        << slot.named.name;
    EXPECT_NE(part(all), std::vector<double>(slot.size)) << slot.named.name;
  }
}

}  // namespace

}  // namespace unet::test
