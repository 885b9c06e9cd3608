#include "tools/train/repeat_command.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string_view>
#include "core/format.h"
#include "tools/train/volume_options.h"

namespace unet::tools {

std::string repeat_command(TrainArguments resolved) {
  // They are of one attempt, or other options spell them out.
  constexpr std::array<std::string_view, 7> kLeftOut{
      "--config", "--out", "--resume", "--time-limit", "--port", "--no-augment", "--preset"};
  TrainOptions& run = resolved.run;
  data::DataOptions& data = run.data;
  for (std::filesystem::path* path :
       {&data.root, &data.images, &data.targets, &data.valid_images, &data.valid_targets,
        &data.codes, &data.cache.folder, &run.init}) {
    if (exists(*path) || (!path->empty() && path != &data.targets)) *path = absolute(*path);
  }
  for (std::string* weights : {&run.pretrained, &run.feature_weights}) {
    if (*weights != "auto" && *weights != "none" && std::filesystem::exists(*weights))
      *weights = std::filesystem::absolute(*weights);
  }

  TrainArguments fresh;
  if (run.volumes) {
    fresh.preset = Preset::kNnUNet;
    choose_kind_of_data(fresh);
    if (run.optimizer != OptimizerKind::kSgd) fresh.given = {"--lr", "--wd"};
    apply_preset(fresh);
  }
  const Settings defaults = settings_of(train_command(fresh), Scope::kProcess);
  const Command command = train_command(resolved);
  std::string line = command.name + (run.volumes ? " --preset nnunet" : "");
  for (const OptionGroup& group : command.groups) {
    for (const Option& option : group.options) {
      const std::string name = option.name();
      if (option.get() == defaults.at(name) || std::ranges::count(kLeftOut, name) > 0) continue;
      // The one option that repeats.
      for (const std::string& value : option.repeats ? data.ignore : std::vector{option.get()}) {
        if (name.starts_with('-')) line += ' ' + name;
        if (!option.is_flag()) line += (value.starts_with('-') ? '=' : ' ') + shell_word(value);
      }
    }
  }
  return line;
}

}  // namespace unet::tools
