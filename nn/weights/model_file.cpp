#include "nn/weights/model_file.h"

#include <algorithm>
#include <string>

#include <array>
#include "core/error.h"
#include "core/image/labels.h"
#include "core/json.h"
#include "core/unicode.h"
#include "core/volume/plans_json.h"

namespace unet {
namespace {

constexpr const char* kFormatKey = "libunet.format";
constexpr const char* kModelKey = "libunet.model";
constexpr const char* kEpochKey = "libunet.epoch";
// A model of volumes also has nnU-Net's two files.
constexpr const char* kPlansKey = "libunet.plans";
constexpr const char* kDatasetKey = "libunet.dataset";

constexpr std::array<std::string_view, 4> kMaskSources{"value", "grey", "colour", "alpha"};

bool has_sound_scales(const ImageFormat& image) {
  for (const int64_t count : {std::ssize(image.band_bits), std::ssize(image.band_floats)}) {
    if (count != 0 && count != image.bands) return false;
  }
  for (int64_t band = 0; band < image.bands; ++band) {
    if (image.bits_of(band) < 8 || image.bits_of(band) > 16 ||
        (image.floats && image.floats_of(band).min > image.floats_of(band).max))
      return false;
  }
  return true;
}

bool is_sound(const ModelInfo& info) {
  const auto& [mean, deviation] = info.normalization;
  const Extent size = info.framing.size;
  const OutputSpec output = info.output();
  return info.classes.empty() == output.is_image() &&
         std::ssize(info.classes) <= (output.per_pixel ? kMaxClasses : kMaxImageClasses) &&
         info.scale >= 1 && info.scale <= (output.is_image() ? kMaxScale : 1) &&
         size.h % info.scale == 0 && size.w % info.scale == 0 && std::min(size.h, size.w) > 0 &&
         std::max(size.h, size.w) <= kMaxSide && !mean.empty() && deviation.size() == mean.size() &&
         std::ranges::all_of(deviation, [](float value) { return value > 0; }) &&
         has_sound_scales(info.image_format) &&
         static_cast<size_t>(info.mask_reading.source) < kMaskSources.size() &&
         (!info.mask_reading.threshold ||
          info.classes.size() == (output.is_multilabel() ? 1 : 2)) &&
         info.labels.line_width.value_or(1) > 0 && info.members >= 1 &&
         info.members <= kMaxMembers && (!output.has_boundary() || info.classes.size() >= 3);
}

template <Named Enum>
Enum enum_in(const std::string& name) {
  if (const std::optional<Enum> value = named<Enum>(name)) return *value;
  throw std::invalid_argument(name);
}

void write_later_fields(const ModelInfo& info, Json& model) {
  const ImageFormat& image = info.image_format;
  const MaskReading& masks = info.mask_reading;
  model["images"] = {
      {"all_bands", image.all_bands},
      {"bits", image.bits},
      {"floats", image.floats ? Json{image.floats->min, image.floats->max} : Json()}};
  model["masks"] = {{"source", kMaskSources[masks.source]},
                    {"one_bit_is_white", masks.one_bit_is_white},
                    {"threshold", masks.threshold},
                    {"ignored", masks.ignored}};
  model["norm"] = name_of(info.decoder.norm);
  model["blur"] = info.decoder.blur;
  model["self_attention"] = info.decoder.self_attention;
  model["scale"] = info.scale;
  model["degrade"] = info.degradations ? Json(info.degradations->names()) : Json();
  model["any_way_up"] = info.vertical_flips;
  model["validation_items"] = info.validation_items ? Json(*info.validation_items) : Json();
}

/// The fields that a reader of format 2 would pass over, and so predict wrongly. Most models have
/// none.
Json format_3_fields(const ModelInfo& info) {
  const ImageFormat& image = info.image_format;
  Json fields = Json::object();
  if (info.decoder.kind != DecoderKind::kFastai) fields["decoder"] = name_of(info.decoder.kind);
  if (info.output().is_multilabel()) fields["masks"]["background"] = info.mask_reading.background;
  if (info.mask_reading.one_is_white) fields["masks"]["one_is_white"] = true;
  if (!image.band_bits.empty()) fields["images"]["band_bits"] = image.band_bits;
  for (const auto& [min, max] : image.band_floats)
    fields["images"]["band_floats"].push_back({min, max});
  if (!image.fills.empty()) fields["images"]["fills"] = image.fills;
  if (image.pages_are_bands) fields["images"]["pages_are_bands"] = true;
  if (info.output().has_boundary()) fields["task"] = name_of(info.task);
  if (info.members > 1) fields["members"] = info.members;
  return fields;
}

void read_format_3_fields(const Json& model, ModelInfo& info) {
  ImageFormat& image = info.image_format;
  const Json& images = model.at("images");
  info.decoder.kind = enum_in<DecoderKind>(model.value("decoder", "fastai"));
  info.mask_reading.background = model.at("masks").value("background", 0);
  info.mask_reading.one_is_white = model.at("masks").value("one_is_white", false);
  image.band_bits = images.value("band_bits", std::vector<int>());
  for (const Json& range : images.value("band_floats", Json::array()))
    image.band_floats.push_back({range.at(0), range.at(1)});
  image.fills = images.value("fills", std::vector<float>());
  image.pages_are_bands = images.value("pages_are_bands", false);
  info.members = model.value("members", int64_t{1});
}

Json describe_labels(const LabelOptions& labels) {
  Json fields{{"pair", labels.pair},
              {"mask_folder", labels.mask_folder},
              {"class_field", labels.class_field},
              {"boxes", labels.boxes}};
  if (labels.missing_masks) fields["missing_masks"] = name_of(*labels.missing_masks);
  if (labels.line_width) fields["line_width"] = *labels.line_width;
  return fields;
}

LabelOptions read_labels(const Json& fields) {
  LabelOptions labels{.pair = fields.at("pair"),
                      .mask_folder = fields.at("mask_folder"),
                      .class_field = fields.at("class_field"),
                      .boxes = fields.at("boxes")};
  if (fields.contains("missing_masks"))
    labels.missing_masks = enum_in<MissingMasks>(fields.at("missing_masks"));
  if (fields.contains("line_width")) labels.line_width = fields.at("line_width").get<double>();
  return labels;
}

/// Format 1 has none of these, and their defaults say what its models are.
void read_later_fields(const Json& model, ModelInfo& info) {
  const Json& images = model.at("images");
  info.image_format.all_bands = images.at("all_bands");
  info.image_format.bits = images.at("bits");
  if (const Json& range = images.at("floats"); !range.is_null())
    info.image_format.floats = {range.at(0), range.at(1)};
  const Json& masks = model.at("masks");
  const auto* source = std::ranges::find(kMaskSources, masks.at("source").get<std::string>());
  info.mask_reading = {static_cast<MaskReading::Source>(source - kMaskSources.begin()),
                       masks.at("one_bit_is_white"), masks.at("threshold"), masks.at("ignored")};
  info.decoder = {enum_in<Norm>(model.value("norm", "none")), model.value("blur", false),
                  model.value("self_attention", false)};
  info.scale = model.value("scale", int64_t{1});
  if (const Json steps = model.value("degrade", Json()); !steps.is_null()) {
    SetOf<Degradation>& chosen = info.degradations.emplace();
    for (const Json& step : steps) chosen.add(enum_in<Degradation>(step));
  }
  info.vertical_flips = model.at("any_way_up");
  if (const Json& items = model.at("validation_items"); !items.is_null())
    info.validation_items = items.get<std::vector<uint64_t>>();
  if (model.contains("labels")) info.labels = read_labels(model.at("labels"));
  info.pools_parts = model.value("pools_parts", false);
  info.training_images = model.value("training_images", std::vector<uint32_t>());
}

/// The plans decide all the fields that they bear on.
ModelInfo with_volume(const ModelInfo& stored, const Json& volume, const SafetensorsReader& file) {
  const Metadata& metadata = file.metadata();
  try {
    if (!metadata.contains(kPlansKey) || !metadata.contains(kDatasetKey))
      throw InputError("they are missing");
    VolumePlans plans =
        read_plans(parse_ordered_json(metadata.at(kPlansKey)),
                   parse_ordered_json(metadata.at(kDatasetKey)), volume.at("configuration"));
    plans.mirror_axes = volume.at("mirror_axes");
    ModelInfo info = ModelInfo::for_volumes(std::move(plans));
    info.precision = stored.precision;
    info.validation_items = stored.validation_items;
    info.training_images = stored.training_images;
    info.labels = stored.labels;
    info.pools_parts = stored.pools_parts;
    info.members = stored.members;
    return info;
  } catch (const InputError& error) {
    throw InputError("{}: corrupt plans: {}", file.name(), error.what());
  }
}

}  // namespace

ModelInfo ModelInfo::for_volumes(VolumePlans plans) {
  const size_t channels = plans.channels.size();
  ModelInfo info{
      .architecture = network_class(plans.network),
      .framing = {{plans.patch_size()[1], plans.patch_size()[2]}, ResizeMode::kTile},
      .normalization = {std::vector<float>(channels, 0), std::vector<float>(channels, 1)}};
  info.image_format.bands = std::ssize(plans.channels);
  const VolumeLabels& labels = plans.labels;
  if (labels.has_regions()) info.task = TaskKind::kMultilabel;
  for (int c = 0; c < labels.outputs(); ++c)
    info.classes.push_back(
        {labels.classes[c].name, labels.has_regions() ? labels.paint_order[c] : c});
  info.volume = std::make_shared<VolumePlans>(std::move(plans));
  return info;
}

Metadata to_metadata(const ModelInfo& info, int64_t epoch) {
  Json classes = Json::array();
  for (const ClassInfo& c : info.classes) {
    classes.push_back({{"name", c.name}, {"mask_value", c.mask_value}, {"ignored", c.ignored}});
  }
  Json model{{"task", name_of(info.task)},
             {"arch", info.architecture},
             {"classes", classes},
             {"size", {info.framing.size.h, info.framing.size.w}},
             {"resize", name_of(info.framing.mode)},
             {"mean", info.normalization.mean},
             {"deviation", info.normalization.deviation},
             {"precision", name_of(info.precision)}};
  write_later_fields(info, model);
  if (info.labels != LabelOptions{}) model["labels"] = describe_labels(info.labels);
  if (!info.training_images.empty()) model["training_images"] = info.training_images;
  if (info.pools_parts) model["pools_parts"] = true;
  // A model that format 2 can hold stays in it, so that it also opens where that is the latest.
  const Json latest = format_3_fields(info);
  const int format = info.volume ? 4 : latest.empty() ? 2 : 3;
  model.merge_patch(latest);
  // Hugging Face's loaders ask for "format".
  Metadata metadata{
      {"format", "pt"}, {kFormatKey, std::to_string(format)}, {kEpochKey, std::to_string(epoch)}};
  if (info.volume) {
    model["volume"] = {{"configuration", info.volume->configuration},
                       {"mirror_axes", info.volume->mirror_axes}};
    metadata[kPlansKey] = dump_json(plans_json(*info.volume));
    metadata[kDatasetKey] = dump_json(dataset_json(*info.volume));
  }
  metadata[kModelKey] = dump_json(model);
  return metadata;
}

bool ModelInfo::was_validated_on(const std::string& name) const {
  // A copy from or to macOS may have changed the name's form.
  return validation_items &&
         std::ranges::any_of(
             std::array{name, composed(name), decomposed(name)}, [&](const std::string& form) {
               return std::ranges::binary_search(*validation_items, name_hash(form));
             });
}

std::optional<int64_t> epoch_of(const std::filesystem::path& path) {
  try {
    return std::stoll(SafetensorsReader(path).metadata().at(kEpochKey));
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

ModelInfo read_model_info(const SafetensorsReader& file, const OwnNetwork& own) {
  const Metadata& metadata = file.metadata();
  if (!metadata.contains(kFormatKey) || !metadata.contains(kModelKey)) {
    throw NotAModel(
        "{}: not a libunet model, as it names no classes; unet_export makes one of fastai's "
        "or smp's weights",
        file.name());
  }
  try {
    const int format = parse_json(metadata.at(kFormatKey));
    if (format > kModelFormat) {
      throw InputError("{}: it has model format {}, but this libunet reads only up to {}",
                       file.name(), format, kModelFormat);
    }
    const Json model = parse_json(metadata.at(kModelKey));
    ModelInfo info{.architecture = model.at("arch"),
                   .framing = {{model.at("size").at(0), model.at("size").at(1)}},
                   .normalization = {model.at("mean"), model.at("deviation")}};
    for (const Json& c : model.at("classes")) {
      info.classes.push_back({c.at("name"), c.at("mask_value"), c.at("ignored")});
    }
    info.image_format.bands = info.normalization.bands();
    if (format > 1) read_later_fields(model, info);
    if (format > 2) read_format_3_fields(model, info);
    const auto precision = precision_named(model.at("precision").get<std::string>());
    info.framing.mode = enum_in<ResizeMode>(model.at("resize"));
    info.task = enum_in<TaskKind>(model.at("task"));
    if (precision && is_sound(info)) {
      info.precision = *precision;
      if (format > 3) return with_volume(info, model.at("volume"), file);
      if (own.make && own.name == info.architecture)
        info.own_network = std::make_shared<OwnNetwork>(own);
      return info;
    }
  } catch (const Json::exception&) {
    // Reported below, like any other fault in it.
  } catch (const std::invalid_argument& name) {
    throw InputError("{}: corrupt, or from a later libunet: it speaks of '{}'", file.name(),
                     name.what());
  }
  throw InputError("{}: corrupt: its description of the model makes no sense", file.name());
}

void save_model(const std::filesystem::path& path, const ParameterStore& store,
                const ModelInfo& info, int64_t epoch, const ReadStored& read) {
  write_safetensors(path, state_sources(store, read), to_metadata(info, epoch));
}

}  // namespace unet
