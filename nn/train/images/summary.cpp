// What an ImageSet says of itself.
#include "core/format.h"
#include "core/format_share.h"
#include "core/image/labels.h"
#include "core/json.h"
#include "nn/train/images/image_set.h"
#include "nn/train/initial_weights.h"
#include "nn/train/tasks/task.h"

namespace unet {
namespace {

int64_t parameter_count(const RunConfig& config) {
  return Network::make(config.model.network())->parameter_count();
}

std::string class_shares(const data::Dataset& dataset, const Loss::Options& loss) {
  const std::vector<int64_t>& pixels = dataset.stats.class_pixels;
  const auto total = static_cast<double>(dataset.stats.pixels);
  std::vector<std::string> parts;
  const size_t shown = std::min<size_t>(pixels.size(), kMaxClasses);
  for (size_t i = 0; i < shown; ++i) {
    const ClassInfo& info = dataset.stats.labelling.classes[i];
    parts.push_back(fmt::format("{} {}{}", info.name,
                                format_share(static_cast<double>(pixels[i]) / total),
                                info.ignored ? " (ignored)" : ""));
    if (!info.ignored && !loss.class_weights.empty())
      parts.back() += fmt::format(" (weight {:.3g})", loss.class_weights[i]);
  }
  if (shown < pixels.size()) parts.push_back(fmt::format("and {} more", pixels.size() - shown));
  return joined(parts);
}

/// Empty if there is nothing to say.
std::string describe_labels(const data::Dataset& dataset) {
  std::vector<std::string> notes = dataset.notes;
  const data::DatasetStats& stats = dataset.stats;
  if (stats.overlapped_pixels > 0) {
    notes.push_back(
        fmt::format("classes overlap on {} of the labelled pixels, where only the top one is kept; "
                    "--multilabel keeps all",
                    format_share(static_cast<double>(stats.overlapped_pixels) /
                                 static_cast<double>(stats.labelled_pixels))));
  }
  return printable(joined(notes, "; "));
}

std::string describe_inputs(const ModelInfo& model) {
  std::string text = model.degradations ? "made of the targets" : "from their own files";
  if (model.scale > 1) text += fmt::format(", at 1/{} of the size", model.scale);
  if (model.degradations && model.degradations->any())
    text += fmt::format(", with {}", joined(model.degradations->names()));
  return text;
}

}  // namespace

TrainingSet::Words ImageSet::words(const RunConfig& config) const {
  return {.sample = "an image",
          .samples = "images",
          .size = fmt::format("{}", config.model.framing.size),
          .smaller_network = "a smaller --arch"};
}

ExampleGuide ImageSet::example_guide(const RunConfig& config) const {
  const Task& task = task_of(config.model.task);
  ExampleGuide guide{.has_close_ups = config.model.output().is_mask(),
                     .error_name = task.error_name()};
  if (guide.has_close_ups) {
    guide.pictures = fmt::format(
        "From top to bottom: {}. Beside them, a close-up of the largest error.", task.legend());
  } else if (!task.legend().empty()) {
    guide.pictures = fmt::format("From left to right: {}.", task.legend());
  }
  return guide;
}

std::vector<std::string> ImageSet::summary(const RunConfig& config) const {
  const int64_t bands = config.model.normalization.bands();
  std::vector<std::string> lines{
      fmt::format("data      {} training and {} validation images of {} band{}; {} to {}",
                  dataset.train.size(), dataset.valid.size(), bands, bands == 1 ? "" : "s",
                  name_of(config.model.framing.mode), config.model.framing.size),
      config.model.output().is_image() ? "inputs    " + describe_inputs(config.model)
                                       : "classes   " + class_shares(dataset, loss),
      fmt::format("model     {} {}, {:.1f} M parameters, {}; {} loss", config.model.architecture,
                  Network::make(config.model.network())->traits().family,
                  static_cast<double>(parameter_count(config)) / 1e6,
                  WeightSource::of(config.options).describe(),
                  loss.own ? "its own" : name_of(loss.kind))};
  if (const std::string labels = describe_labels(dataset); !labels.empty())
    lines.insert(lines.begin() + 1, "labels    " + labels);
  return lines;
}

void ImageSet::describe(const RunConfig& config, OrderedJson& facts) const {
  OrderedJson classes = OrderedJson::array();
  for (const ClassInfo& info : config.model.classes) classes.push_back(info.name);
  facts.update({{"train_items", dataset.train.size()},
                {"valid_items", dataset.valid.size()},
                {"bands", config.model.normalization.bands()},
                {"classes", classes},
                {"labels", describe_labels(dataset)},
                {"parameters", parameter_count(config)},
                {"size", {config.model.framing.size.h, config.model.framing.size.w}},
                {"resize", name_of(config.model.framing.mode)},
                {"task", name_of(config.model.task)},
                {"scale", config.model.scale}});
}

}  // namespace unet
