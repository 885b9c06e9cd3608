#include "nn/weights/matching.h"

#include <fmt/format.h>

#include <array>
#include <optional>
#include <set>
#include <utility>

#include "core/error.h"
#include "core/format.h"

namespace unet {
namespace {

/// `wanted` are the parameters to fill, and `offered` the file's tensors under the model's names.
void check_match(const SafetensorsReader& file, const std::vector<NamedParameter>& wanted,
                 KeyMap offered, std::string_view architecture) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError("{}: the weights do not fit {}: {}", file.name(), architecture, cause);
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

ModelTraits with_encoder(const Network& network) {
  ModelTraits traits = network.traits();
  if (traits.encoder == nullptr) throw InputError("the network has no encoder of ours");
  return traits;
}

std::string stem_of(const ModelTraits& traits) {
  return traits.encoder_prefix + traits.encoder->parameters().at(0).name;
}

std::optional<int64_t> bands_of(const SafetensorsReader& file, const std::string& stem) {
  const auto entry = file.entries().find(stem);
  if (entry == file.entries().end() || entry->second.dims.size() != 4 || entry->second.dims[1] <= 0)
    return std::nullopt;
  return entry->second.dims[1];
}

/// The file's keys that lie in the encoder's modules as the hub names them, such as `layer1`. Those
/// of a deeper encoder are among them, and those of its head are not.
std::vector<std::string> hub_keys_in(const SafetensorsReader& file, const Encoder& encoder) {
  const auto module_of = [](const std::string& key) { return key.substr(0, key.find('.')); };
  std::set<std::string> modules;
  for (const auto& [own, on_hub] : encoder.hub_names()) modules.insert(module_of(on_hub));
  std::vector<std::string> keys;
  for (const auto& [key, entry] : file.entries()) {
    if (modules.contains(module_of(key))) keys.push_back(key);
  }
  return keys;
}

}  // namespace

bool holds_only_encoder(const SafetensorsReader& file, const Network& network) {
  const Encoder* const encoder = network.traits().encoder;
  return encoder != nullptr && !hub_keys_in(file, *encoder).empty();
}

ModelMatch match_model(const SafetensorsReader& file, const Network& model,
                       std::string_view architecture) {
  if (holds_only_encoder(file, model))
    throw InputError("{}: it holds only an encoder", file.name());
  ModelMatch match;
  for (const auto& [key, entry] : file.entries()) {
    // A checkpoint is a model too.
    if (!key.starts_with(kOptimizerPrefix) && key != kSealKey) match.keys.emplace(key, key);
  }

  const std::string head = model.traits().head_prefix;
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
  const ModelTraits traits = with_encoder(network);
  const std::string& prefix = traits.encoder_prefix;
  KeyMap own_names;
  for (const auto& [own, on_hub] : names_on_hub(network)) own_names.emplace(on_hub, own);

  KeyMap keys;
  for (const auto& [key, entry] : file.entries()) {
    // fastai's U-Net and its classifier.
    for (const std::string_view theirs : {"layers.0.", "0."}) {
      if (key.starts_with(theirs)) keys.emplace(prefix + key.substr(theirs.size()), key);
    }
  }
  for (const std::string& key : hub_keys_in(file, *traits.encoder))
    keys.emplace(own_names.contains(key) ? own_names.at(key) : key, key);

  std::vector<NamedParameter> wanted = network.parameters();
  std::erase_if(wanted, [&](const auto& named) { return !named.name.starts_with(prefix); });

  // A stem for other bands is checked as if the model had those.
  const auto stem = std::ranges::find(wanted, stem_of(traits), &NamedParameter::name);
  Parameter theirs{Parameter::kFilter, stem->parameter->dims};
  if (const auto key = keys.find(stem->name); key != keys.end())
    theirs.dims[1] = bands_of(file, key->second).value_or(theirs.dims[1]);
  stem->parameter = &theirs;
  check_match(file, wanted, keys, architecture);
  return keys;
}

KeyMap names_on_hub(const Network& network) {
  const ModelTraits traits = with_encoder(network);
  KeyMap names;
  for (const auto& [own, on_hub] : traits.encoder->hub_names())
    names.emplace(traits.encoder_prefix + own, on_hub);
  return names;
}

std::optional<int64_t> bands_in(const SafetensorsReader& file, const Network& model) {
  const ModelTraits traits = model.traits();
  return traits.encoder != nullptr ? bands_of(file, stem_of(traits)) : std::nullopt;
}

}  // namespace unet
