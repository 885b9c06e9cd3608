#pragma once

#include <cstdint>
#include <filesystem>

namespace unet::tools {

/// Gives a result, `scale` times as large as its input, a world file and a .prj if that has them.
void copy_world_file(const std::filesystem::path& input, const std::filesystem::path& png,
                     int64_t scale = 1);

}  // namespace unet::tools
