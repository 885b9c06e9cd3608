#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace unet::data {

enum class Format : uint8_t { kPng, kJpeg, kBmp, kGif, kTiff, kWebp, kNetpbm, kNpy, kOther };

/// So much of a file's start tells its format.
inline constexpr int64_t kSignatureBytes = 132;

Format format_starting_with(std::string_view start);

/// Whether the name ends as that of an image in a format that is read.
bool has_image_extension(const std::filesystem::path& path);

/// The name of an image format that is not read, by the file's start or else by its extension.
/// Empty if it has none of those.
std::string_view foreign_format(const std::filesystem::path& path, std::string_view start = {});

/// Whether that is a format of volumes.
inline bool holds_volumes(std::string_view format) { return format == "NIfTI" || format == "NRRD"; }

}  // namespace unet::data
