#pragma once

#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "nn/train/checkpoint/identity.h"

namespace unet::tools {

/// One option of a tool. Its parsing, its line in `--help` and its entry in config.json all come
/// from this.
struct Option {
  std::string names;       ///< Such as "--targets,--masks". Without dashes, it is positional.
  std::string value_name;  ///< Empty for a flag.
  std::string help;
  /// Takes the text that was given. Throws InputError with what it expected instead.
  std::function<void(const std::string&)> set;
  /// The value, as it would be typed; "true" or "false" for a flag; empty if it is not set.
  std::function<std::string()> get;
  bool repeats = false;
  Scope scope = Scope::kResult;

  bool is_flag() const { return value_name.empty(); }
  std::string name() const { return names.substr(0, names.find(',')); }
};

struct OptionGroup {
  std::string title;
  std::vector<Option> options;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<OptionGroup> groups;
  std::string examples;
  /// The names of the options that `--help` lists first, instead of in their own groups.
  std::vector<std::string> most_used;
};

/// The values of the options whose scope is `widest` or narrower.
Settings settings_of(const Command& command, Scope widest);

/// As it was started, without its folder.
std::string program_name(int argc, char** argv);

int exit_status_of(const std::exception& error);
/// A line for each cause.
std::string cause_of(const std::exception& error);

/// Parses the command line and runs `body`, whose result is the exit status. It prints any failure
/// as a line a cause, and returns 2 for bad usage or input and 1 for the rest.
int run_command(const Command& command, int argc, char** argv, const std::function<int()>& body);

}  // namespace unet::tools
