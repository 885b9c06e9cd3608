#include "tests/support/c_model.h"
#include "tests/support/process.h"
#include "tests/support/target.h"
#include "tools/shapes.h"

namespace unet::test {
namespace {

class Overflow : public testing::TestWithParam<Target> {
 protected:
  /// Its weights are finite, in fp16 too, and its first maps; the decoder's are not.
  Overflow() {
    const ModelInfo info = CModel::three_classes();
    Context context(Device::cpu({.threads = 1}), {});
    const auto network = Network::make(info.network());
    const ParameterStore store(context, *network, ParameterStore::Use::kInference);
    load_state(store, 1);
    const float factor = GetParam().precision == Precision::kFp16 ? 1e3F : 1e15F;
    for (const auto& [name, parameter] : store.parameters()) {
      if (!name.starts_with("layers.3.") && !name.starts_with("layers.4.conv")) continue;
      std::vector<float> values = parameter->value.read<float>();
      for (float& value : values) value *= factor;
      parameter->value.write(values);
    }
    save_model(model, store, info, 0);
    tools::write_shapes(folder / "data", {.count = 2, .size = {50, 60}});
  }

  TempFolder folder;
  std::filesystem::path model = folder / "model.safetensors";
};
UNET_TEST_ON(Overflow, [] {
  std::vector<Target> targets = fp16_targets();
  targets.emplace_back();
  return targets;
}());

TEST_P(Overflow, IsAnErrorAndNeverAMask) {
  const Words device{"--devices", GetParam().device.name(), "--precision",
                     std::string(name_of(GetParam().precision))};
  for (const Words& way : {Words{}, Words{"--tile", "32"}}) {
    const Outcome outcome =
        run(Words{"unet_predict", model, folder / "data/images", "--out", folder / "out"} + device +
            way);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("0001.png: the prediction is NaN or infinite"));
    EXPECT_EQ(count_files(folder / "out"), 0);
  }
}

TEST_P(Overflow, FailsTheCallOrOnDeviceMemoryTheNextWait) {
  unet_model* loaded = nullptr;
  ASSERT_EQ(unet_model_load(model.c_str(), &loaded), UNET_OK);
  const bool gpu = GetParam().device.gpu.has_value();
  const unet_options options{sizeof options, gpu ? 0 : UNET_CPU, 1, gpu ? UNET_FP16 : UNET_FP32};
  unet_predictor* made = nullptr;
  ASSERT_EQ(unet_predictor_create(loaded, &options, &made), UNET_OK);
  const CModel::Predictor predictor(made, unet_predictor_free);
  unet_model_free(loaded);

  constexpr Extent kSize{40, 48};
  std::vector<uint8_t> pixels = noise_bytes(3 * kSize.pixels());
  std::vector<uint8_t> labels(kSize.pixels(), 7);
  const unet_frame in = frame_of(pixels, kSize, UNET_RGB);
  unet_frame out = frame_of(labels, kSize, UNET_GREY);
  EXPECT_EQ(unet_predict_frame(made, &in, &out, nullptr), UNET_FAILED);
  EXPECT_THAT(labels, testing::Each(7));
  EXPECT_EQ(unet_predictor_synchronize(made), UNET_OK);
  if (!gpu) return;

  const auto context = GetParam().open();
  const Tensor mask = Tensor::zeros(*context, Shape::vector(kSize.pixels()), DType::kU8);
  out.data = mask.mutable_view().data;
  out.memory = UNET_DEVICE;
  EXPECT_EQ(unet_predict_frame(made, &in, &out, context->stream().native()), UNET_OK);
  EXPECT_THAT(mask.read<uint8_t>(), testing::Each(255));
  EXPECT_EQ(unet_predictor_synchronize(made), UNET_FAILED);
  EXPECT_THAT(unet_last_error(), HasSubstr("fp16"));
}

}  // namespace
}  // namespace unet::test
