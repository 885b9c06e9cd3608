#include "nn/weights/matching.h"

#include <fmt/format.h>

#include <array>
#include <functional>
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

const Encoder& encoder_of(const Network& network) {
  const Encoder* const encoder = network.traits().encoder;
  if (encoder == nullptr) throw InputError("the network has no encoder of ours");
  return *encoder;
}

/// The encoder's parameters by their names in the network, in their order.
std::vector<NamedParameter> encoder_part(const Network& network) {
  std::set<const Parameter*> own;
  for (const auto& [name, parameter] : encoder_of(network).parameters()) own.insert(parameter);
  std::vector<NamedParameter> part = network.parameters();
  std::erase_if(part, [&](const NamedParameter& named) { return !own.contains(named.parameter); });
  return part;
}

/// From the network's names for its encoder's parameters, to what `spell` makes of the encoder's
/// own.
template <class Spell>
KeyMap spelled(const Network& network, const Spell& spell) {
  const std::vector<NamedParameter> own = encoder_of(network).parameters();
  KeyMap names;
  for (size_t i = 0; const NamedParameter& named : encoder_part(network))
    names.emplace(named.name, spell(own[i++].name));
  return names;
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

std::string key_for(const SafetensorsReader& file, const std::string& name) {
  constexpr std::string_view kEncoder = "encoder.";
  if (!name.starts_with(kEncoder)) return name;
  const std::string through_timm = "encoder.model." + name.substr(kEncoder.size());
  return file.entries().contains(through_timm) ? through_timm : name;
}

bool holds_only_encoder(const SafetensorsReader& file, const Network& network) {
  const Encoder* const encoder = network.traits().encoder;
  return encoder != nullptr && !hub_keys_in(file, *encoder).empty();
}

ModelMatch match_model(const SafetensorsReader& file, const Network& model,
                       std::string_view architecture) {
  if (holds_only_encoder(file, model))
    throw InputError("{}: it holds only an encoder", file.name());
  std::vector<NamedParameter> wanted = model.parameters();
  KeyMap names;
  for (const auto& [name, parameter] : wanted) names.emplace(key_for(file, name), name);
  ModelMatch match;
  for (const auto& [key, entry] : file.entries()) {
    // A checkpoint is a model too.
    if (!key.starts_with(kOptimizerPrefix) && key != kSealKey)
      match.keys.emplace(names.contains(key) ? names.at(key) : key, key);
  }

  const std::string head = model.traits().head_prefix;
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
  KeyMap keys;
  // A key that has no name here keeps its own, and is left over.
  const auto take = [&](const std::vector<std::string>& offered, const KeyMap& spelling) {
    KeyMap names;
    for (const auto& [name, key] : spelling) names.emplace(key, name);
    for (const std::string& key : offered)
      keys.emplace(names.contains(key) ? names.at(key) : key, key);
  };
  const auto take_under = [&](const std::string& prefix, const auto& spell) {
    std::vector<std::string> offered;
    for (const auto& [key, entry] : file.entries()) {
      if (key.starts_with(prefix)) offered.push_back(key);
    }
    take(offered, spelled(network, [&](const std::string& own) {
           return key_for(file, prefix + spell(own));
         }));
  };
  take_under("layers.0.", std::identity());  // fastai's U-Net.
  take_under("0.", std::identity());         // Its classifier.
  take_under("encoder.", [in_smp = encoder_of(network).smp_names()](const std::string& own) {
    return in_smp.at(own);
  });
  take(hub_keys_in(file, encoder_of(network)), names_on_hub(network));

  // A stem for other bands is checked as if the model had those.
  std::vector<NamedParameter> wanted = encoder_part(network);
  const auto stem = wanted.begin();
  Parameter theirs{Parameter::kFilter, stem->parameter->dims};
  if (const auto key = keys.find(stem->name); key != keys.end())
    theirs.dims[1] = bands_of(file, key->second).value_or(theirs.dims[1]);
  stem->parameter = &theirs;
  check_match(file, wanted, keys, architecture);
  return keys;
}

KeyMap names_on_hub(const Network& network) {
  const KeyMap on_hub = encoder_of(network).hub_names();
  return spelled(network, [&](const std::string& own) { return on_hub.at(own); });
}

std::optional<int64_t> bands_in(const SafetensorsReader& file, const Network& model) {
  if (model.traits().encoder == nullptr) return std::nullopt;
  return bands_of(file, key_for(file, encoder_part(model).at(0).name));
}

}  // namespace unet
