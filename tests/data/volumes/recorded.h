#pragma once

#include <filesystem>
#include <string>

#include "core/file.h"
#include "core/json.h"

namespace unet::test {

/// What record.py has written.
inline std::filesystem::path recorded_path(const std::string& name) {
  return std::filesystem::path(UNET_RECORDED_VOLUMES) / name;
}

inline Json recorded(const std::string& name) { return parse_json(read_file(recorded_path(name))); }

}  // namespace unet::test
