#include "tools/eval/eval_cases.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/file.h"
#include "core/format.h"
#include "data/discover/codes.h"
#include "data/discover/files.h"
#include "data/volumes/mask_labels.h"
#include "data/volumes/volume_split.h"
#include "tools/cli/console.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

/// With the run's options wherever the user gives none. Other data need not have the run's names,
/// so without success those are dropped.
data::VolumeDataset find_cases_as_trained(data::DataOptions options, const LabelOptions& run) {
  LabelOptions& labels = options.labels;
  if (!labels.missing_masks) labels.missing_masks = run.missing_masks;
  data::DataOptions named = options;
  if (labels.pair.empty()) named.labels.pair = run.pair;
  if (options.targets.empty()) named.labels.mask_folder = run.mask_folder;
  try {
    if (named.labels != labels) return data::find_volume_cases(named, print_warning);
  } catch (const InputError&) {
    // Reported below, if it still holds.
  }
  return data::find_volume_cases(options, print_warning);
}

/// Names that only one of them has prove nothing.
void require_same_numbers(const data::VolumeSurvey& set, const VolumePlans& plans,
                          const fs::path& folder) {
  for (const VolumeLabels::Class& one : set.labels.classes) {
    const auto own = std::ranges::find(plans.labels.classes, one.name, &VolumeLabels::Class::name);
    if (own == plans.labels.classes.end() || std::ranges::is_permutation(own->numbers, one.numbers))
      continue;
    throw InputError("{}: its label {} is {}, but the model's is {}; renumber the masks",
                     folder.string(), printable(one.name), joined(one.numbers),
                     joined(own->numbers));
  }
  for (size_t c = 0; c < std::min(set.channel_names.size(), plans.channels.size()); ++c) {
    const std::string& name = set.channel_names[c];
    const auto own = std::ranges::find(plans.channels, name, &ChannelPlan::name);
    if (own == plans.channels.end() || plans.channels[c].name == name) continue;
    throw InputError("{}: its channel {} is number {}, but the model's is {}; renumber the files",
                     folder.string(), printable(name), c, own - plans.channels.begin());
  }
}

/// The names of the cases that validated one of nnU-Net's folds, whose checkpoint does not say.
std::set<std::string> validated_by_nnunet(data::VolumeDataset dataset, data::DataOptions options,
                                          const fs::path& model) {
  const fs::path folder = resolved(is_directory(model) ? model : absolute(model).parent_path());
  std::set<std::string> names;
  if (is_directory(folder / "validation")) {  // It has predicted them.
    for (const fs::path& file : data::list_volumes(folder / "validation"))
      names.insert(data::volume_stem(file));
  }
  const std::string name = folder.filename();
  const auto fold = name.starts_with("fold_") ? data::parse_value(name.substr(5)) : std::nullopt;
  if (!names.empty() || !fold) return names;
  options.folds = 0;
  options.fold = *fold;
  data::split_cases(options, false, 0, dataset, print_warning);
  print_note(fmt::format("{} does not say which cases validated it; taking {}", folder.string(),
                         dataset.notes.back()));
  for (const int64_t index : dataset.valid) names.insert(dataset.cases[index].name);
  return names;
}

}  // namespace

data::VolumeDataset find_eval_cases(const data::DataOptions& data, const ModelInfo& model) {
  data::VolumeDataset dataset = find_cases_as_trained(data, model.labels);
  require_same_numbers(dataset.survey, *model.volume, data.folder());
  return dataset;
}

std::vector<data::VolumeCase> cases_in_part(const data::VolumeDataset& dataset,
                                            const data::DataOptions& data, Split split,
                                            const ModelInfo& model, const fs::path& path) {
  if (split == Split::kAll) return dataset.cases;
  const bool is_recorded = model.validation_items && !model.validation_items->empty();
  const bool is_ours = is_recorded || !model.training_images.empty();
  const auto names = is_ours ? std::set<std::string>() : validated_by_nnunet(dataset, data, path);
  const auto validated = [&](const data::VolumeCase& one) {
    return is_recorded ? model.was_validated_on(one.name) : names.contains(one.name);
  };
  const size_t all = is_recorded ? model.validation_items->size() : names.size();
  const auto found = static_cast<size_t>(std::ranges::count_if(dataset.cases, validated));

  std::vector<data::VolumeCase> cases;
  for (int64_t index = 0; index < std::ssize(dataset.cases); ++index) {
    // Other data than the run's may have a validation set of its own.
    const bool validates = found > 0 ? validated(dataset.cases[index])
                                     : std::ranges::binary_search(dataset.valid, index);
    if (validates == (split == Split::kValid)) cases.push_back(dataset.cases[index]);
  }
  if (cases.empty()) {
    throw InputError(
        "{} has no cases that are known to be the run's {} ones; pass --split all, or name the "
        "folders with --images and --targets",
        data.root.string(), split == Split::kValid ? "validation" : "training");
  }
  if (split == Split::kValid && found > 0 && found < all)
    print_warning(fmt::format("{} has only {} of the run's {} validation cases", data.root.string(),
                              found, all));
  return cases;
}

LabelVolume read_truth(const data::VolumeCase& one, const Index3& size,
                       const VolumeLabels& labels) {
  if (one.mask.empty()) return LabelVolume(size);
  LabelVolume mask = data::read_mask(one.mask, kOutsideLabel);
  data::LabelCounts counts = data::count_labels(mask);
  const bool is_black_and_white = data::highest_label(labels) == 1 && counts[1] == 0;
  if (counts.back() > 0 && (labels.ignore || is_black_and_white)) {
    const auto white = static_cast<uint8_t>(labels.ignore.value_or(1));
    std::ranges::replace(mask.values, kOutsideLabel, white);
    counts = data::with_white_as(white, counts);
  }
  if (const std::string fault = data::label_fault(labels, counts, one.mask); !fault.empty())
    throw InputError("{}", fault);
  return mask;
}

}  // namespace unet::tools
