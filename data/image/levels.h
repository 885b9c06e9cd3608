#pragma once

#include <cstdint>
#include <filesystem>

#include <optional>
#include <span>
#include <string>

#include "core/image/image_format.h"
#include "data/image/raster.h"

namespace unet::data {

// From an image's samples to levels: the kept bands, in which 255 or 65535 stands for 1. The rules
// are in docs/data.md.

/// Whether a file's bands are kept unless `--bands` says otherwise: it has over four, or two
/// without alpha.
bool is_multiband(const RasterInfo& info);

/// Why a file does not suit the format, if it does not.
std::optional<std::string> band_fault(const RasterInfo& info, const ImageFormat& format);

/// The bands of a set whose files are these. `asked` is 0 for auto.
ImageFormat choose_bands(std::span<const RasterInfo> files, int64_t asked);

/// How many of a file's own bands become levels.
int64_t bands_read(const RasterInfo& info, const ImageFormat& format);

/// 8-bit samples stay 8-bit levels, and all others become 16-bit ones, clipped to the scale. No
/// data becomes 0. Throws InputError, with `path`, if the file does not suit the format.
Rows to_levels(Rows samples, const ImageFormat& format, const std::filesystem::path& path);

/// Undoes that for a restored image's 16-bit levels, if its input had samples of that type.
void to_input_depth(std::span<uint16_t> levels, Sample input, const ImageFormat& format);

/// 8-bit RGB to look at: one band fills three, and otherwise a missing one is zero.
Rows to_picture(Rows levels);

}  // namespace unet::data
