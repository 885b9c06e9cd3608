#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "kernels/cuda/conv.h"

namespace unet::kernels::cuda {

/// The engines that have been timed as the fastest, on disk. Each call has a file, so any number of
/// processes can share the folder. Nothing here fails: what is damaged is timed again.
class TunedEngines {
 public:
  /// One of cuDNN's suggestions. Its list is the same for one card and version.
  struct Choice {
    int64_t position = 0;
    int64_t engine = 0;

    bool operator==(const Choice&) const = default;
  };

  /// `setting` is all that a time depends on besides the call. With no folder, nothing is kept.
  TunedEngines(std::filesystem::path folder, std::string setting)
      : folder_(std::move(folder)), setting_(std::move(setting)) {}

  std::optional<Choice> find(const ConvCall& call) const;
  void keep(const ConvCall& call, const Choice& choice) const;

 private:
  std::string key_of(const ConvCall& call) const;
  std::filesystem::path path_of(const std::string& key) const;

  std::filesystem::path folder_;
  std::string setting_;
};

}  // namespace unet::kernels::cuda
