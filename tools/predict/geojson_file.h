#pragma once

#include <filesystem>
#include <optional>

#include "core/image/class_list.h"
#include "data/image/georeference.h"
#include "nn/objects/object_map.h"

namespace unet::tools {

/// A feature for each object, in the order of their numbers, with the properties that QuPath reads.
/// Its coordinates are those of the image's map, or else pixels.
void write_geojson(const std::filesystem::path& path, const ObjectMap& objects,
                   const ClassList& classes, const std::optional<data::MapPlace>& place);

}  // namespace unet::tools
