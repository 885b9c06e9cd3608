#include "tools/export/import.h"

#include <cmath>

#include "core/error.h"
#include "core/format.h"
#include "core/image/labels.h"
#include "data/discover/codes.h"
#include "nn/weights/matching.h"
#include "nn/weights/model_file.h"
#include "nn/weights/recognize.h"
#include "nn/weights/smp_folder.h"

namespace unet::tools {
namespace {

void take_classes(const ImportOptions& options, const Network::Options& found, ModelInfo& info) {
  const bool binary = found.outputs == 1 && !info.output().is_multilabel() &&
                      found.decoder.kind == DecoderKind::kSmp;
  const int64_t outputs = binary ? 2 : found.outputs;
  if (options.codes.empty()) {
    throw InputError(
        "--model needs --codes FILE, with the {} classes in the order of the outputs; or --task "
        "restore",
        outputs);
  }
  const data::Codes codes = data::read_codes(options.codes);
  if (binary && std::ssize(codes.names) != outputs)
    throw InputError(
        "the weights have one output, for a sigmoid, so {} must name two classes: the background, "
        "and then the other",
        options.codes.string());
  if (std::ssize(codes.names) != outputs)
    throw InputError("{} names {} classes, but the weights have {}", options.codes.string(),
                     codes.names.size(), outputs);
  if (info.output().is_mask() && outputs > kMaxClasses)
    throw InputError("masks hold up to {} classes, not {}", kMaxClasses, outputs);
  for (int c = 0; c < outputs; ++c)
    info.classes.push_back({codes.names[c], codes.values.empty()
                                                ? c + int{info.output().is_multilabel()}
                                                : codes.values[c]});
  if (codes.form == data::Codes::kColours) info.mask_reading.source = MaskReading::kColour;
}

/// A sigmoid is a softmax against a logit of zero, so a head of one output becomes the second of
/// two.
void load_binary_head(const SafetensorsReader& weights, const Network& network) {
  const std::string head = network.traits().head_prefix;
  for (const auto& [name, parameter] : network.parameters()) {
    if (!name.starts_with(head)) continue;
    std::vector<float> values = weights.read_floats(name);
    if (2 * std::ssize(values) != parameter->elements() ||
        !std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
      throw InputError("{}: {} is not that of a layer with one output", weights.name(), name);
    values.insert(values.begin(), values.size(), 0);
    parameter->value.write(parameter->to_stored(values));
  }
}

}  // namespace

std::string import_model(const SafetensorsReader& weights, const ImportOptions& options,
                         const std::filesystem::path& path) {
  if (weights.entries().contains("segmentation_head.0.weight"))
    check_smp_config(weights.file().path().parent_path());
  const Network::Options found = recognize_network(weights);
  const bool of_fastai = found.decoder.kind == DecoderKind::kFastai;
  if (options.blur && !of_fastai)
    throw InputError("{} holds smp's U-Net, which has no --blur", weights.name());
  const bool classifies = !output_of(found.task).per_pixel;
  ModelInfo info{.architecture = std::string(found.architecture.name),
                 .task = options.task.value_or(found.task),
                 .decoder = found.decoder};
  if (info.output().per_pixel == classifies ||
      (classifies && (options.blur || options.resize == ResizeMode::kTile)))
    throw InputError("{} holds a {}, which the options do not suit", weights.name(),
                     classifies ? "classifier" : "U-Net");
  if (info.output().has_classes()) {
    take_classes(options, found, info);
  } else if (found.outputs != found.bands || !options.codes.empty()) {
    throw InputError(
        "--task restore takes no --codes, and as many outputs as bands; the weights have {} and {}",
        found.outputs, found.bands);
  }
  if (!options.size)
    throw InputError("--model needs --size HxW, the size that the weights were trained at");
  info.framing = {*options.size, options.resize.value_or(ResizeMode::kSquish)};
  info.decoder.blur = options.blur;
  info.image_format.bands = found.bands;
  info.validation_items.emplace();
  // fastai's statistics are ImageNet's, and it applies them only to three bands.
  // For smp the caller normalises, by the same statistics as a rule.
  const bool normalizes = options.normalizes && found.bands == info.normalization.bands();
  if (!normalizes)
    info.normalization = {std::vector<float>(found.bands, 0), std::vector<float>(found.bands, 1)};

  Context context(Device::cpu({.threads = 1}), {});
  const std::unique_ptr<Network> network = Network::make(info.network());
  const ParameterStore store(context, *network, ParameterStore::Use::kInference);
  load_state(store, 0, &weights, match_model(weights, *network, info.architecture).keys);
  if (info.outputs() != found.outputs) load_binary_head(weights, *network);
  save_model(path, store, info, 0);

  return fmt::format("{} to {} at {} by {}, {}{}", info.architecture, name_of(info.task),
                     info.framing.size, name_of(info.framing.mode),
                     normalizes ? "with ImageNet's normalisation" : "with no normalisation",
                     classifies || !of_fastai ? ""
                     : options.blur           ? " and with blur"
                                              : " and with no blur");
}

}  // namespace unet::tools
