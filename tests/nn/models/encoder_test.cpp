#include <deque>

#include "core/tape.h"
#include "nn/layers/conv.h"
#include "nn/weights/matching.h"
#include "nn/weights/state.h"
#include "tests/support/array.h"
#include "tests/support/files.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

/// An encoder that the library does not know: three strided convolutions.
class Strided final : public Encoder {
 public:
  explicit Strided(int64_t bands) {
    for (int i = 0; i < 3; ++i)
      convs_.emplace_back(*this, std::to_string(i), Conv::Options{i == 0 ? bands : 16, 16, 3, 2});
    set_group(0);
  }

  std::vector<FeatureInfo> features() const override { return {{16, 2}, {16, 4}, {16, 8}}; }
  Tensor stage(int index, Tensor x) const override {
    return convs_[index](x, Finish{.relu = true});
  }
  KeyMap hub_names() const override {
    KeyMap names;
    for (const NamedParameter& named : parameters()) names[named.name] = "stages." + named.name;
    return names;
  }

 private:
  std::deque<Child<Conv>> convs_;
};

std::unique_ptr<Network> make(TaskKind task = TaskKind::kSegment) {
  return Network::make(
      {{"strided", "", [](int64_t bands) { return std::make_unique<Strided>(bands); }},
       3,
       4,
       task});
}

class OwnEncoder : public OnTarget {};
UNET_TEST_ON(OwnEncoder, fp32_targets());

TEST_P(OwnEncoder, ServesAUNetThatStreamsAndRecomputes) {
  const std::unique_ptr<Network> network = make();
  EXPECT_EQ(network->traits().row_unit, 8);
  EXPECT_EQ(network->traits().head_prefix, "layers.10.");  // As fastai numbers two blocks.
  const ParameterStore store(context(), *network, ParameterStore::Use::kTraining);
  load_state(store, 1);
  const Tensor images = upload(context(), Array::normal({2, 27, 22, 3}, 2), DType::kF32);
  const auto gradients = [&](const MemoryStrategy& strategy) {
    network->set_memory_strategy(strategy);
    const ModeScope training(context(), Mode::kTrain);
    Tape tape(context());
    tape.backward(network->forward(images),
                  upload(context(), Array::normal({2, 27, 22, 4}, 3), DType::kF32));
    store.finish_gradients();
    return download(store.gradients());
  };
  EXPECT_LT(relative_error(gradients({8, SetOf<Recomputed>::all()}), gradients({})), 1e-4);
}

TEST(OwnEncoderWeights, ComeUnderTheHubsNames) {
  const Strided encoder(3);
  std::vector<TensorSource> tensors;
  const auto add = [&](const std::string& key, const Parameter& like) {
    tensors.push_back({key, DType::kF32, like.dims,
                       [&like] { return to_bytes(std::vector<float>(like.elements())); }});
  };
  for (const auto& [name, parameter] : encoder.parameters()) add("stages." + name, *parameter);
  add("head.weight", *encoder.parameters()[0].parameter);
  const SafetensorsReader file("hub", to_safetensors(tensors));
  EXPECT_EQ(match_encoder(file, *make(), "strided").at("layers.0.2.bias"), "stages.2.bias");
  EXPECT_EQ(match_encoder(file, *make(TaskKind::kClassify), "strided").size(), 6U);
  EXPECT_TRUE(holds_only_encoder(file, *make()));

  add("stages.3.weight", *encoder.parameters()[2].parameter);
  const SafetensorsReader deeper("hub", to_safetensors(tensors));
  EXPECT_THAT(message_of<InputError>([&] { match_encoder(deeper, *make(), "strided"); }),
              HasSubstr("stages.3.weight is left over"));
}

}  // namespace
}  // namespace unet::test
