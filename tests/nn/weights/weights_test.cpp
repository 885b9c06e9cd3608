#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <limits>

#include "core/error.h"
#include "nn/models/encoders/resnet.h"
#include "nn/models/unet/unet.h"
#include "nn/weights/matching.h"
#include "nn/weights/model_file.h"
#include "tests/support/files.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

/// A file laid out by hand, as the format's description says.
std::string raw_file(const std::string& header, const std::string& data = "") {
  std::string bytes(8, '\0');
  for (int i = 0; i < 8; ++i) bytes[i] = static_cast<char>(header.size() >> 8 * i);
  return bytes + header + data;
}

const std::string kSample =
    raw_file(R"({"h":{"dtype":"F16","shape":[2],"data_offsets":[0,4]},)"
             R"("b":{"dtype":"BF16","shape":[1,1],"data_offsets":[4,6]},)"
             R"("n":{"dtype":"I32","shape":[],"data_offsets":[6,10]},"__metadata__":{"k":"v"}})",
             std::string("\x00\x3C\x00\xC1\x40\x40\xFE\xFF\xFF\xFF", 10));

class Weights : public testing::Test {
 protected:
  std::string refusal(const std::string& bytes) const {
    write_file(path, bytes);
    return message_of<InputError>([&] { read_model_info(SafetensorsReader(path)); });
  }

  /// A file of zeros with a model's tensors, under the names that `rename` gives; none if that is
  /// empty.
  void write_like(const UNet& model, const std::function<std::string(std::string)>& rename) const {
    std::vector<TensorSource> tensors;
    for (const NamedParameter& named : model.parameters()) {
      const auto zeros = [named] {
        return std::vector<std::byte>(4 * named.parameter->elements());
      };
      if (const std::string key = rename(named.name); !key.empty()) {
        tensors.push_back({key, DType::kF32, named.parameter->dims, zeros});
      }
    }
    write_safetensors(path, tensors, {});
  }

  static UNet::Options tiny(int64_t classes) { return {architecture_named("tiny"), 3, classes}; }

  TempFolder folder;
  std::filesystem::path path = folder / "w.safetensors";
};

TEST_F(Weights, ReadsOtherTypes) {
  write_file(path, kSample);
  const SafetensorsReader file(path);
  EXPECT_THAT(file.read_floats("h"), ElementsAre(1, -2.5));
  EXPECT_THAT(file.read_floats("b"), ElementsAre(3));
  EXPECT_EQ(file.read_integer("n"), -2);
  EXPECT_EQ(file.metadata().at("k"), "v");
}

TEST_F(Weights, RefusesDamagedFilesByName) {
  EXPECT_THAT(refusal(""), AllOf(HasSubstr("w.safetensors"), HasSubstr("empty")));
  EXPECT_THAT(refusal(kSample.substr(0, kSample.size() - 1)), HasSubstr("truncated"));
  EXPECT_THAT(refusal(kSample.substr(0, 30)), HasSubstr("truncated"));
  EXPECT_THAT(refusal("PK\x03\x04 a zip archive"), HasSubstr("PyTorch"));
  EXPECT_THAT(refusal(raw_file(R"({"a":1})")), HasSubstr("corrupt"));
  EXPECT_THAT(refusal(raw_file(
                  R"({"a":{"dtype":"F32","shape":[4611686018427387904],"data_offsets":[0,0]}})")),
              HasSubstr("does not match"));
  EXPECT_THAT(refusal(kSample), HasSubstr("not a libunet model"));
  EXPECT_THAT(refusal(raw_file(R"({"__metadata__":{"libunet.format":"99","libunet.model":""}})")),
              HasSubstr("format 99"));
}

RC_GTEST_FIXTURE_PROP(Weights, AnyChangedByteIsReadOrRefused, (char value)) {
  std::string bytes = kSample;
  bytes[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, bytes.size()))] = value;
  write_file(path, bytes);
  try {
    const SafetensorsReader file(path);
    for (const auto& [key, entry] : file.entries())
      RC_ASSERT(entry.offset + entry.bytes <= std::ssize(bytes));
  } catch (const InputError& error) {
    RC_ASSERT(std::string(error.what()).starts_with(path.string()));
  }
}

// Users have stored this. It must stay readable as it stands, whatever is written later.
TEST_F(Weights, ReadsModelFormat1) {
  write_safetensors(
      path, {},
      {{"format", "pt"},
       {"libunet.format", "1"},
       {"libunet.model",
        R"({"arch":"tiny","classes":[{"ignored":false,"mask_value":0,"name":"sky"},)"
        R"({"ignored":true,"mask_value":128,"name":"void"}],"deviation":[0.5,0.25,1.0],)"
        R"("mean":[0.0,0.5,1.0],"precision":"bf16","resize":"squish","size":[96,128],"task":"segment"})"}});
  const ModelInfo want{"tiny",
                       {{"sky", 0, false}, {"void", 128, true}},
                       {{96, 128}},
                       {{0, 0.5, 1}, {0.5, 0.25, 1}},
                       Precision::kBf16};
  EXPECT_TRUE(read_model_info(SafetensorsReader(path)) == want);
}

// And this.
TEST_F(Weights, ReadsModelFormat2) {
  write_safetensors(
      path, {},
      {{"libunet.format", "2"},
       {"libunet.model",
        R"({"any_way_up":true,"arch":"tiny","classes":[{"ignored":false,"mask_value":66051,"name":"sky"}],)"
        R"("deviation":[0.5],"images":{"all_bands":true,"bits":12,"floats":[-1.5,8.0]},)"
        R"("masks":{"ignored":[255],"one_bit_is_white":true,"source":"colour","threshold":false},"mean":[0.25],)"
        R"("precision":"fp32","resize":"tile","size":[96,128],"task":"segment","validation_items":[3,18446744073709551615]})"}});
  const ModelInfo want{"tiny",
                       {{"sky", 0x010203}},
                       {{96, 128}, ResizeMode::kTile},
                       {{0.25}, {0.5}},
                       Precision::kFp32,
                       {1, true, 12, {{-1.5, 8}}},
                       {MaskReading::kColour, true, false, {255}},
                       true,
                       std::vector<uint64_t>{3, UINT64_MAX}};
  EXPECT_TRUE(read_model_info(SafetensorsReader(path)) == want);
  write_safetensors(path, {}, to_metadata(want, 0));
  EXPECT_TRUE(read_model_info(SafetensorsReader(path)) == want);
  EXPECT_EQ(name_hash("0001.png"), 10252460556629302291U);  // By the recipe in docs/formats.md.
}

TEST(Stem, TakesOtherBandsAsFastaisDoes) {
  const std::vector<float> rgb{1, 2, 10, 20, 100, 200};
  EXPECT_THAT(with_bands(rgb, {1, 3, 1, 2}, 1), ElementsAre(111, 222));
  EXPECT_THAT(with_bands(rgb, {1, 3, 1, 2}, 2), ElementsAre(1.5, 3, 15, 30));
  EXPECT_THAT(with_bands(rgb, {1, 3, 1, 2}, 4), ElementsAre(1, 2, 10, 20, 100, 200, 0, 0));
  EXPECT_THAT(with_bands({4, 8}, {2, 1, 1, 1}, 2), ElementsAre(2, 2, 4, 4));
}

TEST_F(Weights, EveryTasksDescriptionComesBack) {
  const ModelInfo want{.architecture = "xresnet50",
                       .framing = {{96, 120}, ResizeMode::kTile},
                       .task = TaskKind::kRestore,
                       .decoder = {Norm::kSpectral, true, true},
                       .scale = 3,
                       .degradations = SetOf<Degradation>{5}};
  const Metadata metadata = to_metadata(want, 0);
  EXPECT_THAT(
      metadata.at("libunet.model"),
      AllOf(HasSubstr(R"("blur":true)"), HasSubstr(R"("degrade":["blur","jpeg"])"),
            HasSubstr(R"("norm":"spectral")"), HasSubstr(R"("scale":3,"self_attention":true)"),
            HasSubstr(R"("task":"restore")")));
  write_safetensors(path, {}, metadata);
  EXPECT_TRUE(read_model_info(SafetensorsReader(path)) == want);
}

TEST(Networks, HaveFastaisParameters) {
  const auto count = [](const char* name, TaskKind task, DecoderOptions decoder = {}) {
    return Network::make({architecture_named(name), 3, 12, task, decoder})->parameter_count();
  };
  EXPECT_EQ(count("resnet50", TaskKind::kSegment), 339072920);
  EXPECT_EQ(count("xresnet34", TaskKind::kSegment, {Norm::kWeight}), 41249354);
  EXPECT_EQ(count("xresnet18", TaskKind::kSegment, {Norm::kBatch, false, true}), 31325515);
  EXPECT_EQ(count("xresnet50", TaskKind::kClassify), 25639776);
  const KeyMap names = names_on_hub(UNet({architecture_named("xresnet50")}));
  EXPECT_EQ(names.at("layers.0.2.1.bias"), "bn1.bias");
  EXPECT_EQ(names.at("layers.0.4.0.idpath.0.0.weight"), "layer1.0.downsample.1.weight");
  EXPECT_EQ(names.at("layers.0.5.0.idpath.1.1.bias"), "layer2.0.downsample.2.bias");
}

// The counts are those of smp 0.6.0, for two classes.
TEST(Networks, HaveSmpsParameters) {
  const auto make = [](const char* name) {
    return Network::make(
        {architecture_named(name), 3, 2, TaskKind::kSegment, {.kind = DecoderKind::kSmp}});
  };
  EXPECT_EQ(make("resnet34")->parameter_count(), 24436514);
  EXPECT_EQ(make("xresnet18")->parameter_count(), 14347586);
  EXPECT_EQ(make("convnext_atto")->parameter_count(), 5774618);
  EXPECT_EQ(make("convnext_tiny")->parameter_count(), 31928898);
  EXPECT_EQ(make("efficientnet_b0")->parameter_count(), 5834846);

  EXPECT_EQ(names_on_hub(*make("convnext_tiny")).at("encoder.model.stages_1.downsample.0.bias"),
            "stages.1.downsample.0.bias");
}

TEST(Networks, AStemRepeatsItsBandsByTimmsRule) {
  const std::vector<float> filter{10, 20, 30};
  EXPECT_THAT(with_bands(filter, {1, 3, 1, 1}, 1, true), ElementsAre(60));
  EXPECT_THAT(with_bands(filter, {1, 3, 1, 1}, 2, true), ElementsAre(15, 30));
  EXPECT_THAT(with_bands(filter, {1, 3, 1, 1}, 4, true), ElementsAre(7.5, 15, 22.5, 7.5));
}

TEST_F(Weights, AModelComesBackWholeAndANanNeverReplacesIt) {
  const auto context = Target{}.open();
  const ModelInfo info{"tiny", {{"a"}, {"b \"quoted\"", 7}, {"c"}}, {{40, 50}}};
  const UNet saved(info.network());
  const UNet loaded(info.network());
  const ParameterStore from(*context, saved, ParameterStore::Use::kInference);
  const ParameterStore to(*context, loaded, ParameterStore::Use::kInference);
  load_state(from, 5);
  save_model(path, from, info, 1);
  const std::vector<float> want = from.weights().read<float>();

  from.weights().write(std::vector(want.size(), std::numeric_limits<float>::quiet_NaN()));
  EXPECT_THAT(message_of<Error>([&] { save_model(path, from, info, 1); }), HasSubstr("NaN"));
  EXPECT_EQ(count_files(folder.path()), 1);

  const SafetensorsReader file(path);
  EXPECT_TRUE(read_model_info(file) == info);
  EXPECT_THAT(file.entries().at("layers.12.0.weight").dims, ElementsAre(3, 25, 1, 1));
  EXPECT_EQ(file.entries().at("layers.1.num_batches_tracked").dtype, "I64");
  load_state(to, 6, &file, match_model(file, loaded, "tiny").keys);
  EXPECT_EQ(to.weights().read<float>(), want);
}

TEST(Parameter, AFilterGoesFromKcrsToPaddedKrsc) {
  const Parameter filter{Parameter::kFilter, {1, 2, 3, 3}};
  std::vector<float> values(18);
  values[1 * 9 + 2 * 3 + 0] = 7;  // Channel 1, row 2, column 0.
  std::vector<float> stored(size_t{8} * 9 * 8);
  stored[(2 * 3 + 0) * 8 + 1] = 7;
  EXPECT_EQ(filter.to_stored(values), stored);
  EXPECT_EQ(filter.from_stored(stored), values);
}

TEST_F(Weights, AnotherNumberOfClassesLeavesOutTheLastLayer) {
  write_like(UNet(tiny(5)), [](std::string name) { return name; });
  const ModelMatch match = match_model(SafetensorsReader(path), UNet(tiny(3)), "tiny");
  EXPECT_EQ(match.other_outputs, 5);
  EXPECT_FALSE(match.keys.contains("layers.12.0.bias"));
  EXPECT_TRUE(match.keys.contains("layers.11.convpath.1.0.bias"));
}

TEST_F(Weights, AnEncoderGoesByTorchvisionsNamesAndMustFitExactly) {
  const auto torchvision = [](std::string name) -> std::string {
    if (name == "layers.12.0.weight") return "fc.weight";
    if (!name.starts_with("layers.0.") || name.ends_with("num_batches_tracked")) return "";
    const int child = name[9] - '0';
    return (child == 0   ? "conv1"
            : child == 1 ? "bn1"
                         : "layer" + std::to_string(child - 3)) +
           name.erase(0, 10);
  };
  const auto match = [&] { return match_encoder(SafetensorsReader(path), UNet(tiny(2)), "tiny"); };
  write_like(UNet(tiny(2)), torchvision);
  EXPECT_EQ(match().at("layers.0.5.0.downsample.0.weight"), "layer2.0.downsample.0.weight");

  UNet::Options other = tiny(2);
  other.architecture.make = resnet({.blocks = {1, 1, 2, 1}, .widths = {16, 16, 32, 64, 64}});
  write_like(UNet(other), torchvision);
  EXPECT_THAT(message_of<InputError>(match), AllOf(HasSubstr("layer3.1."), HasSubstr("left over")));
  other.architecture.make = resnet({.blocks = {1, 1, 2, 1}, .widths = {8, 16, 32, 64, 64}});
  write_like(UNet(other), torchvision);
  EXPECT_THAT(message_of<InputError>(match),
              AllOf(HasSubstr("[8, 3, 7, 7]"), HasSubstr("[16, 3, 7, 7]")));
}

}  // namespace

}  // namespace unet::test
