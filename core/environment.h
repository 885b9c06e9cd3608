#pragma once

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

}  // namespace unet
