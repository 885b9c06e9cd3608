#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace unet::data {

/// The class names in a codes file: UTF-8, one a line, or all on one line between commas.
std::vector<std::string> read_codes(const std::filesystem::path& path);

}  // namespace unet::data
