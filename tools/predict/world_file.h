#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "data/image/georeference.h"

namespace unet::tools {

/// From the pixels of `image`, which is upright, to the map of the world file beside it, if any.
std::optional<data::Affine> world_transform(const std::filesystem::path& input,
                                            const data::RasterInfo& image);

/// Gives a result, `scale` times as large as its input, a world file and a .prj if that has them.
void copy_world_file(const std::filesystem::path& input, const data::RasterInfo& image,
                     const std::filesystem::path& png, int64_t scale = 1);

}  // namespace unet::tools
