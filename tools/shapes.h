#pragma once

#include <cstdint>
#include <filesystem>

#include "core/shape.h"

namespace unet::tools {

struct ShapesOptions {
  int64_t count = 400;
  Extent size{96, 96};
  uint64_t seed = 0;
};

/// Writes a data set of discs, squares and triangles on noisy backgrounds: images/, masks/ and
/// codes.txt. Colours are random, so only an outline tells a shape's class.
void write_shapes(const std::filesystem::path& folder, const ShapesOptions& options);

}  // namespace unet::tools
