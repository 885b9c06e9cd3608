#pragma once

#include <filesystem>

namespace unet::tools {

/// The files of one run.
struct RunFolder {
  std::filesystem::path path;

  /// `asked`, or if that is empty a new name under runs/. It makes nothing. Throws InputError if
  /// the folder holds a run.
  static RunFolder choose(const std::filesystem::path& asked);

  std::filesystem::path model() const { return path / "model.safetensors"; }
  std::filesystem::path history() const { return path / "history.csv"; }
  std::filesystem::path config() const { return path / "config.json"; }
};

}  // namespace unet::tools
