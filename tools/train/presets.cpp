#include "tools/train/presets.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "core/format.h"
#include "nn/train/initial_weights.h"
#include "tools/train/train_options.h"

namespace unet::tools {
namespace {

/// An option and its value, as they would be typed.
struct Default {
  std::string option;
  std::string value;
};

// docs/performance.md has the experiments behind the values for masks.
std::vector<Default> defaults_of(Preset preset, TaskKind task) {
  if (preset == Preset::kNnUNet) {
    return {{"--optimizer", "sgd"},       {"--schedule", "poly"}, {"--epochs", "1000"},
            {"--steps-per-epoch", "250"}, {"--clip-grad", "12"},  {"--metrics", "foreground_dice"}};
  }
  // Unweighted, the thin rims are learnt last.
  if (preset == Preset::kFastai && output_of(task).has_boundary())
    return {{"--class-weights", "auto"}};
  if (preset == Preset::kFastai) return {};
  const auto by_preset = [&](const char* fast, const char* accurate) {
    return preset == Preset::kFast ? fast : accurate;
  };
  switch (task) {
    case TaskKind::kSegment:
    case TaskKind::kMultilabel:
    case TaskKind::kInstances:
      return {{"--arch", by_preset("convnext_atto", "convnext_tiny")},
              {"--decoder", "smp"},
              {"--loss", "ce+dice"},
              {"--class-weights", "auto"},
              {"--schedule", "one-cycle"},
              // A pretrained ConvNeXt forgets at the rate that a new decoder needs.
              {"--lr", by_preset("1e-4:3e-3", "5e-5:3e-3")},
              {"--clip-grad", "1"},
              {"--batch-size", "8"},
              {"--augment", "flip"},
              {"--metrics", "accuracy,dice,jaccard,foreground_dice"}};
    case TaskKind::kRestore:  // ConvNeXt's first layer drops the detail that is to be restored.
      return {{"--arch", by_preset("resnet18", "resnet34")},
              {"--decoder", by_preset("smp", "fastai")}};
    case TaskKind::kClassify: return {{"--arch", by_preset("convnext_atto", "convnext_tiny")}};
  }
  return {};
}

/// Whether the user has settled this option, by itself or by another that it would contradict.
bool is_settled(const std::string& option, const TrainArguments& arguments) {
  const TrainOptions& run = arguments.run;
  if (arguments.given.contains(option)) return true;
  if (option == "--decoder") return run.decoder != DecoderOptions{};  // Only fastai's has options.
  if (option == "--augment") return run.augmentations.has_value();
  if (option == "--schedule") return !run.volumes && arguments.given.contains("--freeze-epochs");
  if (option == "--lr") {  // Its spread is for a pretrained encoder, and for one cycle of Adam.
    return run.optimizer != OptimizerKind::kAdam || run.schedule_kind != ScheduleKind::kOneCycle ||
           WeightSource::of(run).kind == WeightSource::kRandom;
  }
  return false;
}

}  // namespace

bool preset_sets(const TrainArguments& arguments, const std::string& option) {
  return std::ranges::count(defaults_of(arguments.preset, arguments.run.data.task), option,
                            &Default::option) > 0;
}

void apply_preset(TrainArguments& arguments) {
  const std::map<std::string, Option> options = train_options_by_name(arguments);
  const auto set = [&](const std::string& option, const std::string& value) {
    options.at(option).set(value);
    arguments.from_preset.push_back(fmt::format("{} {}", option, value));
  };
  for (auto [option, value] : defaults_of(arguments.preset, arguments.run.data.task)) {
    if (!options.contains(option) || is_settled(option, arguments)) continue;
    if (option == "--metrics") {
      for (const OwnMetric& own : arguments.run.recipe.metrics) value += ',' + own.name;
    }
    set(option, value);
  }
  if (arguments.run.optimizer != OptimizerKind::kSgd) return;
  for (const auto& [option, value] : {Default{"--lr", "0.01"}, Default{"--wd", "3e-5"}}) {
    if (!arguments.given.contains(option)) set(option, value);
  }
}

}  // namespace unet::tools
