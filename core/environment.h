#pragma once

#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <string>

namespace unet {

/// An environment variable's value. An empty one counts as unset.
inline std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

/// Where libunet keeps what it can make again.
inline std::string cache_folder() {
  if (const auto base = environment("XDG_CACHE_HOME")) return *base + "/libunet";
  if (const auto home = environment("HOME")) return *home + "/.cache/libunet";
  return "/var/tmp/libunet-" + std::to_string(getuid());
}

/// For tests of several ranks on a machine with one GPU: see docs/testing.md.
inline bool ranks_share_gpu() { return environment("UNET_SHARE_GPU") == "1"; }

}  // namespace unet
