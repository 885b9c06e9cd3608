#include "nn/weights/matching.h"

#include <fmt/format.h>

#include <array>
#include <optional>
#include <utility>

#include "core/error.h"
#include "core/format.h"

namespace unet {
namespace {

/// `wanted` are the parameters to fill, and `offered` the file's tensors under the model's names.
void check_match(const SafetensorsReader& file, const std::vector<NamedParameter>& wanted,
                 KeyMap offered, std::string_view architecture) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError("{}: the weights do not fit --arch {}: {}", file.name(), architecture, cause);
  };
  for (const auto& [name, parameter] : wanted) {
    const auto key = offered.find(name);
    if (key == offered.end()) {
      if (parameter->role != Parameter::kCounter) refuse(fmt::format("{} is missing", name));
      continue;
    }
    const std::vector<int64_t>& dims = file.entries().at(key->second).dims;
    if (dims != parameter->dims && parameter->role != Parameter::kCounter) {
      refuse(fmt::format("{} has the shape [{}], but should have [{}]", key->second, joined(dims),
                         joined(parameter->dims)));
    }
    offered.erase(key);
  }
  // ResNet-34 has every tensor of ResNet-18, in the same shape.
  if (!offered.empty()) refuse(fmt::format("{} is left over", offered.begin()->second));
}

const FastaiNetwork& with_encoder(const Network& network) {
  if (const auto* model = dynamic_cast<const FastaiNetwork*>(&network)) return *model;
  throw InputError("a program's own network has no encoder of ours");
}

std::string stem_of(const FastaiNetwork& model) {
  return model.encoder_prefix() + model.encoder().names()[0].own + ".weight";
}

std::optional<int64_t> bands_of(const SafetensorsReader& file, const std::string& stem) {
  const auto entry = file.entries().find(stem);
  if (entry == file.entries().end() || entry->second.dims.size() != 4 || entry->second.dims[1] <= 0)
    return std::nullopt;
  return entry->second.dims[1];
}

bool is_hubs_encoder_key(std::string_view key) {
  return std::ranges::any_of(
      std::array{"conv1.", "bn1.", "layer1.", "layer2.", "layer3.", "layer4."},
      [&](const char* prefix) { return key.starts_with(prefix); });
}

}  // namespace

ModelMatch match_model(const SafetensorsReader& file, const Network& model,
                       std::string_view architecture) {
  ModelMatch match;
  const auto* const ours = dynamic_cast<const FastaiNetwork*>(&model);
  for (const auto& [key, entry] : file.entries()) {
    if (ours != nullptr && is_hubs_encoder_key(key))
      throw InputError("{}: it holds only an encoder, which goes with --pretrained", file.name());
    // A checkpoint is a model too.
    if (!key.starts_with(kOptimizerPrefix) && key != kSealKey) match.keys.emplace(key, key);
  }

  const std::string_view head = ours != nullptr ? ours->head_prefix() : "";
  std::vector<NamedParameter> wanted = model.parameters();
  for (const auto& [name, parameter] : wanted) {
    if (head.empty() || !name.starts_with(head) || parameter->role != Parameter::kFilter) continue;
    const auto entry = file.entries().find(name);
    if (entry == file.entries().end()) continue;
    const std::vector<int64_t>& dims = entry->second.dims;
    if (dims.size() == parameter->dims.size() && dims[0] != parameter->dims[0] &&
        std::equal(dims.begin() + 1, dims.end(), parameter->dims.begin() + 1)) {
      match.other_outputs = dims[0];
    }
  }
  if (match.other_outputs != 0) {
    std::erase_if(wanted, [&](const auto& named) { return named.name.starts_with(head); });
    std::erase_if(match.keys, [&](const auto& key) { return key.first.starts_with(head); });
  }
  check_match(file, wanted, match.keys, architecture);
  return match;
}

KeyMap match_encoder(const SafetensorsReader& file, const Network& network,
                     std::string_view architecture) {
  const FastaiNetwork& model = with_encoder(network);
  const std::string prefix = model.encoder_prefix();
  KeyMap own_names;
  for (const auto& [own, on_hub] : names_on_hub(model)) own_names.emplace(on_hub, own);
  KeyMap keys;
  for (const auto& [key, entry] : file.entries()) {
    if (is_hubs_encoder_key(key))
      keys.emplace(own_names.contains(key) ? own_names.at(key) : key, key);
    // fastai's U-Net and its classifier.
    for (const std::string_view theirs : {"layers.0.", "0."}) {
      if (key.starts_with(theirs)) keys.emplace(prefix + key.substr(theirs.size()), key);
    }
  }
  std::vector<NamedParameter> wanted = model.parameters();
  std::erase_if(wanted, [&](const auto& named) { return !named.name.starts_with(prefix); });

  // A stem for other bands is checked as if the model had those.
  const auto stem = std::ranges::find(wanted, stem_of(model), &NamedParameter::name);
  Parameter theirs{Parameter::kFilter, stem->parameter->dims};
  if (const auto key = keys.find(stem->name); key != keys.end())
    theirs.dims[1] = bands_of(file, key->second).value_or(theirs.dims[1]);
  stem->parameter = &theirs;
  check_match(file, wanted, keys, architecture);
  return keys;
}

KeyMap names_on_hub(const Network& network) {
  const FastaiNetwork& model = with_encoder(network);
  KeyMap names;
  for (const auto& [name, parameter] : model.encoder().parameters()) {
    const size_t dot = name.rfind('.');
    const auto layer =
        std::ranges::find(model.encoder().names(), name.substr(0, dot), &ResNet::Name::own);
    names.emplace(model.encoder_prefix() + name, layer->on_hub + name.substr(dot));
  }
  return names;
}

std::optional<int64_t> bands_in(const SafetensorsReader& file, const Network& model) {
  const auto* const ours = dynamic_cast<const FastaiNetwork*>(&model);
  return ours != nullptr ? bands_of(file, stem_of(*ours)) : std::nullopt;
}

}  // namespace unet
