#include "tools/eval/eval_items.h"

#include <algorithm>

#include <map>

#include <utility>
#include "core/error.h"
#include "core/file.h"
#include "core/format.h"
#include "core/json.h"
#include "core/unicode.h"
#include "data/discover/codes.h"
#include "data/discover/paired.h"
#include "data/discover/stacks.h"
#include "data/split.h"
#include "data/targets/targets.h"
#include "data/text/text_file.h"
#include "tools/cli/console.h"

namespace unet::tools {
namespace {

/// What a model of format 1 leaves to the config.json beside it.
struct FirstFormat {
  bool found = false;
  uint64_t seed = 0;
  double valid_share = 0;
  std::vector<std::string> ignore;

  static FirstFormat beside(const std::filesystem::path& model) {
    try {
      const auto options = parse_json(read_file(model.parent_path() / "config.json")).at("options");
      const auto text = [&](const char* name) {
        return options.at(name).is_null() ? "" : options.at(name).get<std::string>();
      };
      return {true, std::stoull(text("seed")),
              text("valid-images").empty() ? std::stod(text("valid-pct")) : 0,
              data::pieces(text("ignore"), ",")};
    } catch (const std::exception&) {
      return {};
    }
  }
};

/// Parts the items as the run did, if any of its validation items is among them.
void part_as_recorded(data::Dataset& dataset, const ModelInfo& model,
                      const std::filesystem::path& root) {
  const auto validated = [&](const data::Item& item) { return model.was_validated_on(item.name); };
  if (std::ranges::none_of(dataset.train, validated) &&
      std::ranges::none_of(dataset.valid, validated))
    return;
  data::part_by(dataset, validated);
  if (const size_t all = model.validation_items.value().size(); dataset.valid.size() < all) {
    print_warning(fmt::format("{} has only {} of the run's {} validation images", root.string(),
                              dataset.valid.size(), all));
  }
}

/// With the run's options wherever the user gives none. Other data need not have the run's names,
/// so without success those are dropped.
data::Dataset find_as_trained(data::DataOptions options, const LabelOptions& run, uint64_t seed) {
  LabelOptions& labels = options.labels;
  if (!labels.missing_masks) labels.missing_masks = run.missing_masks;
  if (!labels.line_width) labels.line_width = run.line_width;
  if (labels.class_field.empty()) labels.class_field = run.class_field;
  labels.boxes = labels.boxes || run.boxes;
  data::DataOptions named = options;
  if (labels.pair.empty()) named.labels.pair = run.pair;
  if (labels.mask_folder.empty() && options.targets.empty())
    named.labels.mask_folder = run.mask_folder;
  try {
    if (named.labels != labels) return data::find_items(named, seed, print_warning);
  } catch (const InputError&) {
    // Reported below, if it still holds.
  }
  return data::find_items(options, seed, print_warning);
}

/// From the data set's numbers to the model's, by name.
void relabel(EvalItems& found, const std::vector<std::string>& names, const ClassList& classes) {
  std::map<std::string, int64_t> numbers;
  for (int64_t c = 0; c < std::ssize(classes); ++c) numbers.emplace(composed(classes[c].name), c);
  for (data::Item& item : std::exchange(found.items, {})) {
    const std::string& name = names[item.label];
    if (const auto number = numbers.find(composed(name)); number != numbers.end()) {
      item.label = number->second;
      found.items.push_back(item);
    } else {
      found.faults.push_back(
          fmt::format("{}: the model has no class {}", item.image.path.string(), name));
    }
  }
  if (found.items.empty()) throw BadFiles(found.faults);
}

}  // namespace

EvalItems find_eval_items(const data::DataOptions& data, Split split, const ModelInfo& model,
                          const std::filesystem::path& file) {
  EvalItems found{.reading = model.mask_reading};
  const FirstFormat old = model.validation_items ? FirstFormat{} : FirstFormat::beside(file);
  for (const std::string& word : old.ignore) {
    const bool names_class = std::ranges::count(model.classes, word, &ClassInfo::name) > 0;
    if (const auto value = data::parse_value(word); value && !names_class)
      found.reading.ignored.push_back(*value);
  }

  data::DataOptions options = data.with_mask_folder();
  options.folds = 0;
  options.group.clear();
  options.earlier = {};
  options.ignore.clear();
  for (const int value : model.mask_reading.ignored)
    options.ignore.push_back(std::to_string(value));
  if (model.output().is_mask()) {
    if (model.output().is_multilabel()) options.model_classes = {"background"};
    for (const ClassInfo& info : model.classes) options.model_classes.push_back(info.name);
    if (model.output().has_boundary()) options.model_classes.pop_back();
  }
  options.task = model.task;
  options.scale = model.scale;
  if (model.degradations && !data::has_pairs(options)) options.degradations = *model.degradations;
  options.valid_share = old.valid_share;
  options.reads_valid_list = !old.found && split != Split::kAll;
  data::Dataset dataset = find_as_trained(options, model.labels, old.seed);
  if (split != Split::kAll && model.pools_parts) data::pool_parts(dataset);
  data::split_stacks(dataset);
  data::targets_of(model.task).complete(options, dataset, print_warning);
  if (split != Split::kAll && !dataset.has_valid_folder)
    part_as_recorded(dataset, model, data.root);

  found.faults = dataset.faults;
  found.makes_inputs = dataset.makes_inputs;
  if (split != Split::kValid) found.items = dataset.train;
  if (split != Split::kTrain)
    found.items.insert(found.items.end(), dataset.valid.begin(), dataset.valid.end());
  if (found.items.empty()) {
    throw InputError(
        "{} has no images that are known to be the run's {} ones; pass --split all, "
        "or name the folders with --images and --targets",
        data.root.string(), split == Split::kValid ? "validation" : "training");
  }
  if (!model.output().per_pixel) relabel(found, dataset.codes.names, model.classes);
  return found;
}

}  // namespace unet::tools
