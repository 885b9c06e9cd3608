#include "tools/train/config_file.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/format.h"
#include "core/json.h"
#include "data/text/text_file.h"
#include "tools/train/summary.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

constexpr int kConfigFormat = 1;
constexpr int64_t kMaxConfigBytes = int64_t{16} << 20;

/// They are of one attempt, or other options spell them out.
constexpr std::array kNotRepeated{"--out",       "--resume",     "--time-limit",    "--dry-run",
                                  "--json",      "--dump-items", "--download-only", "--port",
                                  "--preset",    "--config",     "--no-augment",    "--multilabel",
                                  "--instances", "--profile"};
constexpr std::array kDataOptions{"DATA", "--images", "--targets", "--valid-images",
                                  "--valid-targets"};
constexpr std::array kOtherPaths{"--codes", "--cache-dir", "--init", "--pretrained",
                                 "--feature-weights"};

template <class Names>
bool is_among(const Names& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

struct ConfigFile {
  std::map<std::string, std::string> options;
  std::vector<std::string> ignore;
  fs::path directory;  ///< Where the run was started. Earlier releases did not say.
  bool precision_was_auto = false;

  explicit ConfigFile(const fs::path& file) {
    try {
      read(parse_json(data::read_text_file(file, kMaxConfigBytes)), file);
    } catch (const Json::exception& error) {
      const std::string_view text = error.what();
      throw InputError("{}: corrupt, or not a run's config.json: {}", file.string(),
                       text.substr(text.find(' ') + 1, 200));
    }
  }

  void read(const Json& config, const fs::path& file) {
    if (const int format = config.value("format", kConfigFormat); format > kConfigFormat)
      throw InputError("{}: it has format {}, but this libunet reads only up to {}", file.string(),
                       format, kConfigFormat);
    for (const auto& [key, value] : config.at("options").get_ref<const Json::object_t&>()) {
      if (value.is_null() || value == false) continue;
      options[key == "DATA" ? key : "--" + key] =
          value.is_number() || value.is_boolean() ? dump_json(value) : value.get<std::string>();
    }
    // A class's name may have a comma in it.
    const std::string words = options.contains("--ignore") ? options.at("--ignore") : "";
    ignore = config.value("ignore", std::vector<std::string>());
    if (joined(ignore, ",") != words) ignore = data::pieces(words, ",");
    directory = config.value("directory", "");
    precision_was_auto = config.value("precision_was_auto", false);
  }

  /// What an option is to be set to, once or several times.
  std::vector<std::string> values(const std::string& name) const {
    if (name == "--ignore") return ignore;
    const std::string& value = options.at(name);
    const bool is_path = (is_among(kDataOptions, name) || is_among(kOtherPaths, name)) &&
                         value != "auto" && value != "none";
    const bool has_moved = !directory.empty() && directory != fs::current_path();
    return {is_path && has_moved && exists(directory / value) ? (directory / value).string()
                                                              : value};
  }
};

/// Whether the user has settled this option, by itself or by another that takes its place.
bool is_overruled(const std::string& name, const std::set<std::string>& given, bool volumes) {
  const auto any = [&](std::initializer_list<const char*> names) {
    return std::ranges::any_of(names, [&](const char* other) { return given.contains(other); });
  };
  if (given.contains(name)) return true;
  if (is_among(kDataOptions, name)) return any({"DATA", "--images"});
  if (name == "--task") return any({"--multilabel", "--instances"});
  if (name == "--augment") return any({"--no-augment"});
  if (name == "--init") return any({"--pretrained"});
  if (name == "--monitor") return any({"--metrics", "--valid-pct"});
  if (volumes && name == "--valid-pct") return any({"--fold", "--folds"});
  if (volumes && (name == "--fold" || name == "--folds")) return any({"--valid-pct"});
  return false;
}

}  // namespace

std::string config_json(TrainArguments arguments, const CheckedRun& run) {
  OrderedJson options = OrderedJson::object();
  for (const OptionGroup& group : train_command(arguments).groups) {
    for (const Option& option : group.options) {
      const std::string name = option.name();
      const std::string value = option.get();
      OrderedJson& entry = options[name.substr(name.find_first_not_of('-'))];
      if (option.is_flag()) {
        entry = value == "true";
      } else if (!value.empty()) {
        entry = value;
      }
    }
  }
  if (!arguments.run.volumes) {  // Earlier releases refuse an option that they do not know.
    options.erase("configuration");
    if (arguments.run.optimizer == OptimizerKind::kAdam) options.erase("optimizer");
  }
  if (arguments.given.contains("--class-weights") && !arguments.run.class_weights)
    options["class-weights"] = "equal";
  const OrderedJson config{{"format", kConfigFormat},
                           {"version", UNET_VERSION},
                           {"options", options},
                           {"ignore", arguments.run.data.ignore},
                           {"directory", fs::current_path().string()},
                           {"precision_was_auto", !arguments.given.contains("--precision")},
                           {"run", describe_run(run)}};
  return dump_json(config, 2) + '\n';
}

std::map<std::string, std::string> read_config_options(const fs::path& file) {
  return ConfigFile(file).options;
}

void apply_config(TrainArguments& arguments) {
  const TrainOptions& run = arguments.run;
  fs::path file = arguments.config;
  if (file.empty() && run.resume && !run.out.empty() && run.data.folder().empty()) {
    file = run.out / "config.json";
    if (!exists(file))
      throw InputError("{} holds no run to take the options from; name the data to start one",
                       run.out.string());
  }
  if (file.empty()) return;
  if (is_directory(file)) file /= "config.json";

  const ConfigFile config(file);
  const std::set<std::string> typed = arguments.given;
  const std::map<std::string, Option> options = train_options_by_name(arguments);
  // Nothing else says that TIFF stacks are volumes.
  const auto preset = config.options.find("--preset");
  const bool volumes = preset != config.options.end() && preset->second == name_of(Preset::kNnUNet);
  if (volumes && !typed.contains("--preset")) arguments.preset = Preset::kNnUNet;
  const auto take = [&](const std::string& name) {
    if (!config.options.contains(name) || is_among(kNotRepeated, name) ||
        is_overruled(name, typed, volumes) || (name == "--precision" && config.precision_was_auto))
      return;
    if (!options.contains(name)) throw InputError("{}: there is no option {}", file.string(), name);
    for (const std::string& value : config.values(name)) {
      try {
        options.at(name).set(value);
      } catch (const InputError& error) {
        throw InputError("{}: {} {}: {}", file.string(), name, value, error.what());
      }
    }
  };
  take("--task");  // What a preset sets depends on it.
  for (const auto& [name, value] : config.options) {
    if (!typed.contains("--preset") || !preset_sets(arguments, name)) take(name);
  }
}

}  // namespace unet::tools
