#include "tools/cli/command_line.h"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <map>
#include <new>
#include <span>

#include "core/error.h"
#include "core/format.h"
#include "core/json.h"
#include "nn/weights/safetensors.h"
#include "tools/cli/console.h"

namespace unet::tools {
namespace {

void add(CLI::App& app, const Option& option, const std::string& group) {
  const auto take = [&option](const std::string& text) {
    try {
      option.set(text);
    } catch (const InputError& error) {
      throw InputError("{} {}: {}", option.name(), text, error.what());
    }
  };
  CLI::Option* added = nullptr;
  if (option.is_flag()) {
    added = app.add_flag_callback(
        option.names, [take] { take("true"); }, option.help);
  } else if (option.repeats) {
    added = app.add_option_function<std::vector<std::string>>(
        option.names,
        [take](const std::vector<std::string>& texts) {
          for (const std::string& text : texts) take(text);
        },
        option.help);
    if (option.names.starts_with('-')) added->allow_extra_args(false);
  } else {
    // The last one counts, so that a script can add to a stock command.
    added = app.add_option_function<std::string>(option.names, take, option.help)->take_last();
  }
  added->group(group);
  if (option.is_flag()) return;
  const std::string initial = option.get();
  added->option_text(option.value_name + (initial.empty() ? "" : " [" + initial + "]"));
}

/// The groups as `--help` lists them, with the most used options moved to the front.
std::vector<OptionGroup> listed_groups(const Command& command) {
  std::vector<OptionGroup> groups = command.groups;
  OptionGroup first{"Most used", {}};
  for (const std::string& name : command.most_used) {
    for (OptionGroup& group : groups) {
      const auto found = std::ranges::find(group.options, name, &Option::name);
      if (found == group.options.end()) continue;
      first.options.push_back(std::move(*found));
      group.options.erase(found);
    }
  }
  groups.insert(groups.begin(), std::move(first));
  return groups;
}

/// For the Python package, whose keywords these are.
std::string options_json(const std::vector<OptionGroup>& groups) {
  Json all = Json::array();
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options)
      all.push_back({{"names", option.names},
                     {"value", option.value_name},
                     {"help", option.help},
                     {"default", option.get()},
                     {"repeats", option.repeats}});
  }
  return dump_json(all);
}

/// CLI11 2.1 prints each description as one line, however long.
class WrappingFormatter : public CLI::Formatter {
 public:
  WrappingFormatter() { column_width(kIndent); }

  std::string make_description(const CLI::App* app) const override {
    return wrapped(app->get_description(), kWidth) + "\n\n";
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    return wrapped(option->get_description(), kWidth - kIndent);
  }

 private:
  static std::string wrapped(std::string text, size_t width) {
    for (size_t start = 0; text.size() - start > width;) {
      start = text.rfind(' ', start + width);
      text[start++] = '\n';
    }
    return text;
  }

  static constexpr size_t kIndent = 32;
  static constexpr size_t kWidth = 100;
};

/// Many files with one cause become one line, with their count and the first few.
std::vector<std::string> summarized(const std::vector<std::string>& faults) {
  constexpr size_t kMaxNamed = 3;
  constexpr size_t kMaxApart = 10;
  const auto cause_in = [](std::string_view fault) {
    return fault.substr(std::min(fault.find(": "), fault.size()));
  };
  std::map<std::string_view, std::vector<std::string_view>> files;
  for (const std::string_view fault : faults)
    files[cause_in(fault)].push_back(fault.substr(0, fault.size() - cause_in(fault).size()));
  std::vector<std::string> lines;
  for (const std::string& fault : faults) {
    const std::vector<std::string_view>& alike = files[cause_in(fault)];
    if (alike.size() <= kMaxApart) {
      lines.push_back(fault);
    } else if (alike[0].data() == fault.data()) {
      lines.push_back(fmt::format("{} files, such as {}{}", alike.size(),
                                  joined(std::span(alike).first(kMaxNamed)), cause_in(fault)));
    }
  }
  return lines;
}

}  // namespace

Settings settings_of(const Command& command, Scope widest) {
  Settings settings;
  for (const OptionGroup& group : command.groups) {
    for (const Option& option : group.options) {
      if (option.scope <= widest) settings[option.name()] = as_utf8(option.get());
    }
  }
  return settings;
}

std::string program_name(int argc, char** argv) {
  return argc > 0 ? std::filesystem::path(argv[0]).filename() : "unet";
}

int exit_status_of(const std::exception& error) {
  return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
}

std::string cause_of(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return "out of host memory";
  if (dynamic_cast<const NotAModel*>(&error) != nullptr)
    return printable(error.what()) + ": `unet_export FILE --model OUT --codes CODES --size HxW`";
  const auto* files = dynamic_cast<const BadFiles*>(&error);
  if (files == nullptr) return printable(error.what());
  constexpr size_t kMaxLines = 1000;
  const std::vector<std::string> causes = summarized(files->causes());
  std::string lines;
  for (size_t i = 0; i < std::min(causes.size(), kMaxLines); ++i)
    lines += (i == 0 ? "" : "\n") + printable(causes[i]);
  if (causes.size() > kMaxLines) lines += fmt::format("\nand {} more", causes.size() - kMaxLines);
  return lines;
}

int run_command(const Command& command, int argc, char** argv, const std::function<int()>& body) {
  prepare_console();
  try {
    const std::vector<OptionGroup> groups = listed_groups(command);
    CLI::App app(command.summary, command.name);
    app.formatter(std::make_shared<WrappingFormatter>());
    app.footer("Examples:\n" + command.examples);
    app.add_flag_callback("--help-json",
                          [&] { throw CLI::CallForVersion(options_json(groups), 0); })
        ->group("");
    for (const OptionGroup& group : groups) {
      for (const Option& option : group.options) add(app, option, group.title);
    }
    // Set last, so that they are listed last.
    app.set_help_flag("-h,--help", "Print this help, and stop.");
    app.set_version_flag("--version", "libunet " UNET_VERSION, "Print the version, and stop.");
    try {
      app.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app.exit(request);
      require_results_written();
      return 0;
    } catch (const CLI::ParseError& error) {
      throw InputError("{} (see --help)", error.what());
    }
    const int status = body();
    if (status < 128) require_results_written();
    return status;
  } catch (const std::exception& error) {
    print_error(cause_of(error));
    return exit_status_of(error);
  }
}

}  // namespace unet::tools
