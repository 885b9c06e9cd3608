#pragma once

#include <nanobind/nanobind.h>

namespace unet {

/// Defines ObjectMap. libunet/objects.py is its face.
void bind_objects(nanobind::module_& module);

}  // namespace unet
