#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/notice.h"

namespace unet {

/// A model's weights on the Hugging Face hub, through the cache that its Python client keeps too.
struct Hub {
  std::filesystem::path cache;
  std::string endpoint = "https://huggingface.co";
  std::string token;
  bool offline = false;
  long timeout_seconds = 10;

  /// From the variables and the token's file that docs/training.md lists.
  static Hub from_environment();

  /// Whether it has the form owner/name.
  static bool is_id(const std::string& text);

  /// Reads the whole file. One that is damaged gets a note, and does not count.
  std::optional<std::filesystem::path> cached(const std::string& id, const Notice& note) const;

  /// The cached file, with no request, or else a fresh download. A failure is an
  /// InputError if trying again would not help, and its advice speaks of `option`.
  std::filesystem::path fetch(const std::string& id, const Notice& note,
                              const std::string& option = "--pretrained") const;
};

}  // namespace unet
