#include "nn/weights/smp_folder.h"

#include <optional>

#include "core/format.h"
#include "core/json.h"
#include "nn/weights/matching.h"
#include "nn/weights/model_file.h"
#include "nn/weights/state.h"

namespace unet {

namespace {

constexpr const char* kSmpConfig = "config.json";
constexpr const char* kSmpWeights = "model.safetensors";
constexpr const char* kSmpClassKey = "_model_class";

std::optional<Json> read_smp_config(const std::filesystem::path& folder) {
  if (!exists(folder / kSmpConfig)) return std::nullopt;
  try {
    Json config = parse_json(read_file(folder / kSmpConfig));
    if (!config.contains(kSmpClassKey)) return std::nullopt;
    return config;
  } catch (const Json::exception&) {
    throw InputError("{}: it is not valid JSON; save the model again",
                     (folder / kSmpConfig).string());
  }
}

}  // namespace

void check_smp_config(const std::filesystem::path& folder) {
  const std::optional<Json> config = read_smp_config(folder);
  if (!config) return;
  const auto require = [&](const char* key, const std::vector<std::string>& known) {
    if (!config->contains(key)) return;
    const Json& value = config->at(key);
    // timm's names may end in a tag for the pretrained weights.
    const std::string text = value.is_string() ? value.get<std::string>() : dump_json(value);
    if (std::ranges::count(known, text.substr(0, text.find('.'))) > 0) return;
    throw InputError("{}: its {} is {}, but libunet has only {}", (folder / kSmpConfig).string(),
                     key, text, joined(known));
  };
  std::vector<std::string> encoders;
  for (const Architecture& architecture : architectures()) {
    const std::string name(architecture.smp_name);
    if (name.empty()) continue;
    encoders.push_back(name);
    if (!name.starts_with("tu-")) encoders.push_back("tu-" + name);
  }
  require(kSmpClassKey, {"Unet"});
  require("encoder_name", encoders);
  require("decoder_interpolation", {"nearest"});
  require("decoder_attention_type", {"null"});
  require("decoder_use_norm", {"batchnorm", "true"});
  // The others leave each pixel's class as it is.
  require("activation", {"null", "identity", "sigmoid", "softmax", "softmax2d", "logsoftmax"});
}

void save_smp_folder(const std::filesystem::path& folder, const SafetensorsReader& model) {
  const ModelInfo info = read_model_info(model);
  const Network::Options network = info.network();
  const auto require = [&](bool holds, const std::string& otherwise) {
    if (!holds) throw InputError("{}: smp has no such network: {}", model.name(), otherwise);
  };
  require(info.decoder.kind == DecoderKind::kSmp, "it was not trained with smp's decoder");
  require(!network.architecture.smp_name.empty(), "its encoder is " + info.architecture);
  require(!network.adds_input, "it adds its result to an enlarged image");
  if (exists(folder) && !is_directory(folder))
    throw InputError("{}: it is not a folder", folder.string());
  if ((exists(folder / kSmpConfig) || exists(folder / kSmpWeights)) && !read_smp_config(folder))
    throw InputError("{}: it holds another model, or a run; name a new folder", folder.string());

  std::vector<TensorSource> tensors;
  for (const auto& [name, key] :
       match_model(model, *Network::make(network), info.architecture).keys)
    tensors.push_back(copy_of(model, key, name));
  const OrderedJson config{{kSmpClassKey, "Unet"},
                           {"encoder_name", network.architecture.smp_name},
                           {"encoder_weights", nullptr},
                           {"in_channels", network.bands},
                           {"classes", network.outputs}};
  write_file(folder / kSmpConfig, dump_json(config, 2) + '\n');
  write_safetensors(folder / kSmpWeights, std::move(tensors), {{"format", "pt"}});
}

}  // namespace unet
