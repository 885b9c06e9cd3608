#include "tools/train/fine_tune.h"

#include "core/format.h"
#include "data/discover/paired.h"
#include "dist/collectives.h"
#include "nn/train/initial_weights.h"
#include "nn/weights/model_folder.h"

namespace unet::tools {
namespace {

struct EarlierFile {
  std::string header;  ///< A file with its metadata and no tensors. Empty: it is no model of ours.
  bool is_run = false;
  bool is_checkpoint = false;
};
UNET_PACKED(EarlierFile, header, is_run, is_checkpoint)

EarlierFile find_earlier_file(const TrainOptions& run) {
  const std::filesystem::path checkpoint = run.out / "checkpoint.safetensors";
  EarlierFile found{.is_run = exists(run.init) ? is_directory(run.init) : !run.init.has_extension(),
                    .is_checkpoint = run.resume && !run.out.empty() && exists(checkpoint)};
  const std::filesystem::path model = initial_model_file(run.init);
  if (const auto folds = fold_folders(exists(model) ? model : run.init); !folds.empty())
    throw InputError("--init {}: it has folds; name one, such as {}", run.init.string(),
                     folds[0].string());
  try {
    const auto file =
        run.volumes && !found.is_checkpoint
            ? open_initial_model(model)
            : std::make_unique<SafetensorsReader>(found.is_checkpoint ? checkpoint : model);
    read_model_info(*file);
    found.header = to_safetensors({}, file->metadata());
  } catch (const InputError&) {
    // Reported when its weights are read, unless it is simply another program's.
  }
  return found;
}

class Inheritance {
 public:
  Inheritance(TrainArguments& arguments, const ModelInfo& model)
      : arguments_(arguments),
        data_(arguments.run.data),
        model_(model),
        options_(train_options_by_name(arguments)) {}

  void take_network() const {
    const bool has_decoder = model_.output().per_pixel && output_of(data_.task).per_pixel;
    // A program's own network is none of the choices.
    if (std::ranges::count(architectures(), model_.architecture, &Architecture::name) > 0)
      take("--arch", model_.architecture);
    if (!has_decoder) return;
    const DecoderOptions& decoder = model_.decoder;
    take("--decoder", name_of(decoder.kind));
    if (decoder.norm != Norm::kNone) take("--norm", name_of(decoder.norm));
    if (decoder.blur) take("--blur", "true");
    if (decoder.self_attention) take("--self-attention", "true");
  }

  void take_task() const {
    if (!arguments_.multilabel && !arguments_.instances) take("--task", name_of(model_.task));
  }

  void take_view_of_data() const {
    take("--size", fmt::format("{}", model_.framing.size));
    if (model_.output().per_pixel == output_of(data_.task).per_pixel)
      take("--resize", name_of(model_.framing.mode));
    if (data_.bands == 0 || data_.bands == model_.image_format.bands)
      data_.earlier.scaling = {model_.image_format, model_.normalization};
    if (model_.task != data_.task) return;
    data_.earlier.classes = model_.classes;
    if (model_.output().has_boundary()) data_.earlier.classes.pop_back();
    if (!model_.degradations || data::has_pairs(data_)) return;
    take("--scale", std::to_string(model_.scale));
    if (model_.degradations->any()) take("--degrade", joined(model_.degradations->names(), ","));
  }

 private:
  void take(const std::string& name, std::string_view value) const {
    if (options_.contains(name) && !arguments_.given.contains(name))
      options_.at(name).set(std::string(value));
  }

  TrainArguments& arguments_;
  data::DataOptions& data_;
  const ModelInfo& model_;
  std::map<std::string, Option> options_;
};

}  // namespace

std::optional<ModelInfo> apply_init(TrainArguments& arguments, dist::ProcessGroup& group) {
  if (arguments.run.init.empty()) return std::nullopt;
  const EarlierFile file =
      dist::broadcast(group, group.is_root() ? find_earlier_file(arguments.run) : EarlierFile{});
  if (file.header.empty()) return std::nullopt;
  const auto model =
      std::make_shared<const ModelInfo>(read_model_info(SafetensorsReader("--init", file.header)));

  if (const bool volumes = arguments.run.volumes; volumes != (model->volume != nullptr)) {
    throw InputError("--init {}: it is a model for {}, but the data is {}",
                     arguments.run.init.string(), volumes ? "images" : "volumes",
                     volumes ? "volumes" : "images");
  }
  arguments.run.volume.earlier = model->volume;
  if (!model->volume) {
    const Inheritance inheritance(arguments, *model);
    if (file.is_run) inheritance.take_task();
    inheritance.take_network();
    if (file.is_run) inheritance.take_view_of_data();
  }

  data::EarlierRun& earlier = arguments.run.data.earlier;
  earlier.trained = model->training_images;
  earlier.validated = [model](const data::Item& item) {
    return model->was_validated_on(item.name) || model->was_validated_on(item.name + "[0]");
  };
  earlier.is_this_run = file.is_checkpoint && model->validation_items;
  earlier.was_pooled = model->pools_parts;
  return *model;
}

void warn_of_other_framing(const ModelInfo& earlier, const ModelInfo& model,
                           const std::filesystem::path& init, const Notice& warn) {
  const auto options_of = [](const Framing& framing) {
    return fmt::format("--size {} --resize {}", framing.size, name_of(framing.mode));
  };
  if (earlier.framing == model.framing || model.volume) return;
  warn(fmt::format(
      "{} was trained with {}, but this run has {}, so it may see things at another scale",
      init.string(), options_of(earlier.framing), options_of(model.framing)));
}

}  // namespace unet::tools
