#include "nn/weights/model_file.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <string>

#include "core/error.h"
#include "core/labels.h"

namespace unet {
namespace {

using nlohmann::json;

constexpr const char* kFormatKey = "libunet.format";
constexpr const char* kModelKey = "libunet.model";
constexpr const char* kEpochKey = "libunet.epoch";

bool is_sound(const ModelInfo& info) {
  const Normalization& normalization = info.normalization;
  return !info.classes.empty() && std::ssize(info.classes) <= kMostClasses &&
         std::min(info.size.h, info.size.w) > 0 &&
         std::max(info.size.h, info.size.w) <= kLongestSide && normalization.bands() > 0 &&
         normalization.deviation.size() == normalization.mean.size() &&
         std::ranges::all_of(normalization.deviation, [](float value) { return value > 0; });
}

}  // namespace

Metadata to_metadata(const ModelInfo& info, int64_t epoch) {
  json classes = json::array();
  for (const ClassInfo& c : info.classes) {
    classes.push_back({{"name", c.name}, {"mask_value", c.mask_value}, {"ignored", c.ignored}});
  }
  const json model{{"task", "segment"},
                   {"arch", info.architecture},
                   {"classes", classes},
                   {"size", {info.size.h, info.size.w}},
                   {"resize", "squish"},
                   {"mean", info.normalization.mean},
                   {"deviation", info.normalization.deviation},
                   {"precision", name_of(info.precision)}};
  // Hugging Face's loaders ask for "format".
  return {{"format", "pt"},
          {kFormatKey, std::to_string(kModelFormat)},
          {kModelKey, model.dump()},
          {kEpochKey, std::to_string(epoch)}};
}

std::optional<int64_t> epoch_of(const std::filesystem::path& path) {
  try {
    return std::stoll(SafetensorsReader(path).metadata().at(kEpochKey));
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

ModelInfo read_model_info(const SafetensorsReader& file) {
  const Metadata& metadata = file.metadata();
  if (!metadata.contains(kFormatKey) || !metadata.contains(kModelKey)) {
    throw InputError(
        "{}: not a libunet model, as it names no classes; `unet_train DATA --init FILE --epochs 0 "
        "--freeze-epochs 0` makes one of fastai's weights",
        file.name());
  }
  try {
    if (const int format = json::parse(metadata.at(kFormatKey)); format > kModelFormat) {
      throw InputError("{}: it has model format {}, but this libunet reads only up to {}",
                       file.name(), format, kModelFormat);
    }
    const json model = json::parse(metadata.at(kModelKey));
    ModelInfo info{.architecture = model.at("arch"),
                   .size = {model.at("size").at(0), model.at("size").at(1)},
                   .normalization = {model.at("mean"), model.at("deviation")}};
    for (const json& c : model.at("classes")) {
      info.classes.push_back({c.at("name"), c.at("mask_value"), c.at("ignored")});
    }
    const auto precision = precision_named(model.at("precision").get<std::string>());
    if (precision && is_sound(info) && model.at("task") == "segment" &&
        model.at("resize") == "squish") {
      info.precision = *precision;
      return info;
    }
  } catch (const json::exception&) {
    // Reported below, like any other fault in it.
  }
  throw InputError("{}: corrupt: its description of the model makes no sense", file.name());
}

void save_model(const std::filesystem::path& path, const ParameterStore& store,
                const ModelInfo& info, int64_t epoch) {
  write_safetensors(path, state_sources(store), to_metadata(info, epoch));
}

}  // namespace unet
