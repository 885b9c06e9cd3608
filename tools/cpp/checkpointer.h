#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "nn/optim/stepper.h"
#include "tools/cpp/rank.h"
#include "tools/cpp/state_dict.h"

namespace unet {

/// Keeps all that a run needs to go on, in one file: the weights, what is frozen, the optimiser's
/// state and the loss scale, and the loop's own `progress`. Both calls are collectives, and only
/// rank 0 touches the file. It may be loaded on other devices, or on another number of them.
class Checkpointer {
 public:
  /// `settings` are those that a resumed run must share with the saved one, by the names that its
  /// user knows.
  Checkpointer(const Rank& rank, Stepper& stepper, std::filesystem::path path,
               std::map<std::string, std::string> settings = {})
      : rank_(rank), stepper_(stepper), path_(std::move(path)), settings_(std::move(settings)) {}

  /// Replaces the file atomically. `progress` is rank 0's.
  void save(const StateDict& progress) const;

  /// Restores the stepper and its store, and returns the progress; nothing if there is no file.
  /// Throws InputError if it is damaged, or has other settings.
  std::optional<StateDict> load() const;

 private:
  const Rank& rank_;
  Stepper& stepper_;
  std::filesystem::path path_;
  std::map<std::string, std::string> settings_;
};

}  // namespace unet
