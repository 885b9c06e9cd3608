#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include "core/image/framing.h"
#include "data/image/raster.h"

namespace unet::data {

/// The median of these, shrunk to about 512² pixels if it has more.
Extent typical_extent(std::vector<Extent> extents);

/// Whether one is the other scaled, to within a pixel of the smaller.
bool has_same_aspect(Extent image, Extent mask);
/// Throws InputError, with `path`, if not.
void require_same_aspect(Extent image, Extent mask, const std::filesystem::path& path);

/// The whole number nearest to how many times larger a target is than its input; at least 1.
int64_t scale_between(Extent input, Extent target);

/// The size that an input is taken at, so that its target is exactly `scale` times as large.
Extent input_extent(Extent input, Extent target, int64_t scale);

/// Levels at that size: without their last rows and columns if those are no more than `slack`, and
/// otherwise resampled by the bicubic filter.
Rows fitted(Rows levels, Extent extent, int64_t slack);

}  // namespace unet::data
