#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <vector>

#include "nn/objects/object_map.h"

namespace unet {

/// Of pixels: (0, 0) is the top left one of the first.
struct Corner {
  uint32_t y = 0;
  uint32_t x = 0;

  auto operator<=>(const Corner&) const = default;
};

/// It runs along the pixels' sides, never touches itself, and does not repeat its first corner.
using Ring = std::vector<Corner>;
/// The outer ring, which is clockwise on the screen, and then the holes, which are not.
using Polygon = std::vector<Ring>;

/// Gives each object's outline once its last row has been read. That covers exactly its pixels, and
/// is valid by the OGC's rules: parts that only meet at a corner are polygons of their own.
void trace_outlines(const ObjectMap& map,
                    const std::function<void(uint32_t object, std::vector<Polygon>)>& take);

}  // namespace unet
