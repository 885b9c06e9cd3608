// What a VolumeSet says of itself.
#include <numeric>

#include "core/format.h"
#include "core/format_share.h"
#include "core/json.h"
#include "core/volume/plans_json.h"
#include "data/volumes/planner.h"
#include "nn/train/initial_weights.h"
#include "nn/train/volumes/run_plans.h"
#include "nn/train/volumes/volume_set.h"

namespace unet {
namespace {

std::string shares_of_classes(const data::VolumeSurvey& survey) {
  const std::vector<int64_t>& voxels = survey.label_voxels;
  const auto total = static_cast<double>(std::reduce(voxels.begin(), voxels.end()));
  const auto share = [&](const std::vector<int>& numbers) {
    int64_t count = 0;
    for (const int number : numbers) count += voxels.at(number);
    return format_share(static_cast<double>(count) / total);
  };
  std::vector<std::string> parts;
  parts.reserve(survey.labels.classes.size() + 1);
  for (const auto& [name, numbers] : survey.labels.classes)
    parts.push_back(fmt::format("{} {}", printable(name), share(numbers)));
  if (survey.labels.ignore) parts.push_back("ignored " + share({*survey.labels.ignore}));
  return joined(parts);
}

std::string line(std::string_view subject, std::string_view text) {
  return fmt::format("{:<9} {}", subject, text);
}

}  // namespace

TrainingSet::Words VolumeSet::words(const RunConfig& /*config*/) const {
  return {.sample = "a patch", .samples = "patches", .size = format_patch_size(*plans_)};
}

ExampleGuide VolumeSet::example_guide(const RunConfig& /*config*/) const {
  std::string pictures = "From left to right: a validation patch, its truth and the prediction.";
  if (!plans_->network.is_2d)
    pictures += " Each row is a slice across one of the three axes, where most is labelled.";
  return {.pictures = pictures,
          .error_name = "1 − Dice of a patch",
          .samples = "patches",
          .items = "cases",
          .scored = "the validation patches"};
}

std::vector<std::string> VolumeSet::summary(const RunConfig& config) const {
  const size_t channels = plans_->channels.size();
  std::vector<std::string> notes{fmt::format("{} training and {} validation cases of {} channel{}",
                                             dataset_->train.size(), dataset_->valid.size(),
                                             channels, channels == 1 ? "" : "s")};
  notes.insert(notes.end(), dataset_->notes.begin(), dataset_->notes.end());
  notes.push_back(format_bytes(store_.bytes()) + " in the cache");
  std::vector<std::string> lines{line("data", printable(joined(notes, "; "))),
                                 line(plans_->labels.has_regions() ? "regions" : "classes",
                                      shares_of_classes(dataset_->survey))};
  for (const auto& [subject, text] : data::explain_plans(*plans_))
    lines.push_back(line(subject, printable(text)));

  const std::unique_ptr<Network> network = Network::make(config.model.network());
  lines.push_back(
      line("model", fmt::format("{:.1f} M parameters, {}{}; ce+dice loss with deep supervision",

                                static_cast<double>(network->parameter_count()) / 1e6,
                                config.options.volume.earlier ? "plans and " : "",
                                WeightSource::of(config.options).describe())));
  return lines;
}

void VolumeSet::describe(const RunConfig& config, OrderedJson& facts) const {
  OrderedJson classes = OrderedJson::array();
  for (const ClassInfo& info : config.model.classes) classes.push_back(info.name);
  facts.update({{"train_items", dataset_->train.size()},
                {"valid_items", dataset_->valid.size()},
                {"bands", plans_->channels.size()},
                {"classes", classes},
                {"parameters", Network::make(config.model.network())->parameter_count()},
                {"configuration", plans_->configuration},
                {"transpose_forward", plans_->transpose_forward},
                {"cache_bytes", store_.bytes()}});

  const OrderedJson stored = plans_json(*plans_).at("configurations").at(plans_->configuration);
  for (const char* key :
       {"spacing", "patch_size", "normalization_schemes", "use_mask_for_norm", "batch_dice"})
    facts[key] = stored.at(key);
  for (const char* key : {"features_per_stage", "strides", "kernel_sizes"})
    facts[key] = stored.at("architecture").at("arch_kwargs").at(key);
}

}  // namespace unet
