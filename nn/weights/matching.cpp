#include "nn/weights/matching.h"

#include <fmt/format.h>

#include <array>
#include <optional>
#include <utility>

#include "core/error.h"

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
      refuse(fmt::format("{} has the shape [{}], but should have [{}]", key->second,
                         fmt::join(dims, ", "), fmt::join(parameter->dims, ", ")));
    }
    offered.erase(key);
  }
  // ResNet-34 has every tensor of ResNet-18, in the same shape.
  if (!offered.empty()) refuse(fmt::format("{} is left over", offered.begin()->second));
}

using Renaming = std::pair<std::string_view, std::string_view>;
/// Torchvision's come first.
constexpr std::array<Renaming, 8> kEncoderPrefixes{{
    {"conv1.", "0."},
    {"bn1.", "1."},
    {"layer1.", "4."},
    {"layer2.", "5."},
    {"layer3.", "6."},
    {"layer4.", "7."},
    {UNet::kEncoder, ""},  // fastai's U-Net.
    {"0.", ""},            // fastai's classifier.
}};

std::optional<std::string> encoder_name(const std::string& key) {
  for (const auto& [theirs, ours] : kEncoderPrefixes) {
    if (key.starts_with(theirs)) {
      return fmt::format("{}{}{}", UNet::kEncoder, ours, key.substr(theirs.size()));
    }
  }
  return std::nullopt;
}

}  // namespace

ModelMatch match_model(const SafetensorsReader& file, const UNet& model,
                       std::string_view architecture) {
  ModelMatch match;
  for (const auto& [key, entry] : file.entries()) {
    // A checkpoint is a model too.
    if (!key.starts_with(kOptimizerPrefix) && key != kSealKey) match.keys.emplace(key, key);
  }
  if (match.keys.contains("conv1.weight")) {
    throw InputError("{}: it holds only an encoder, which goes with --pretrained", file.name());
  }

  std::vector<NamedParameter> wanted = model.parameters();
  for (const auto& [name, parameter] : wanted) {
    if (!name.starts_with(UNet::kHead) || parameter->role != Parameter::kFilter) continue;
    const auto entry = file.entries().find(name);
    if (entry == file.entries().end()) continue;
    const std::vector<int64_t>& dims = entry->second.dims;
    if (dims.size() == 4 && dims[0] != parameter->dims[0] &&
        std::equal(dims.begin() + 1, dims.end(), parameter->dims.begin() + 1)) {
      match.other_outputs = dims[0];
    }
  }
  if (match.other_outputs != 0) {
    std::erase_if(wanted, [](const auto& named) { return named.name.starts_with(UNet::kHead); });
    std::erase_if(match.keys, [](const auto& key) { return key.first.starts_with(UNet::kHead); });
  }
  check_match(file, wanted, match.keys, architecture);
  return match;
}

KeyMap match_encoder(const SafetensorsReader& file, const UNet& model,
                     std::string_view architecture) {
  KeyMap keys;
  for (const auto& [key, entry] : file.entries()) {
    if (const auto name = encoder_name(key)) keys.emplace(*name, key);
  }
  std::vector<NamedParameter> wanted = model.parameters();
  std::erase_if(wanted, [](const auto& named) { return !named.name.starts_with(UNet::kEncoder); });

  // A stem for other bands is checked as if the model had those.
  const auto stem = std::ranges::find(wanted, UNet::kStem, &NamedParameter::name);
  Parameter theirs{Parameter::kFilter, stem->parameter->dims};
  if (const auto key = keys.find(stem->name); key != keys.end()) {
    const std::vector<int64_t>& dims = file.entries().at(key->second).dims;
    if (dims.size() == theirs.dims.size() && dims[1] > 0) theirs.dims[1] = dims[1];
  }
  stem->parameter = &theirs;
  check_match(file, wanted, keys, architecture);
  return keys;
}

std::optional<std::string> torchvision_name(const std::string& name) {
  for (const auto& [theirs, ours] : kEncoderPrefixes) {
    const std::string prefix = fmt::format("{}{}", UNet::kEncoder, ours);
    if (name.starts_with(prefix)) return std::string(theirs) + name.substr(prefix.size());
  }
  return std::nullopt;
}

}  // namespace unet
