#pragma once

#include <cstdint>
#include <filesystem>

#include "data/image.h"

namespace unet::data {

// PNG and JPEG, told apart by their content. Failures are InputErrors with the file's name and the
// cause. Safe to call from several threads.

/// stb_image counts bytes in an int.
inline constexpr int64_t kMostPixels = int64_t{1} << 28;

/// As RGB: grey fills three bands, a palette is applied, alpha is dropped.
Image decode_image(const std::filesystem::path& path);

/// Refuses colours, unless all are grey.
Mask decode_mask(const std::filesystem::path& path);

}  // namespace unet::data
