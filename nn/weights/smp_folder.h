#pragma once

#include <filesystem>

#include "nn/weights/safetensors.h"

namespace unet {

// The folder of smp's `save_pretrained`: model.safetensors beside config.json.

/// Throws InputError if the folder's config.json describes a network that libunet does not have,
/// which the tensors alone may not show. A folder without smp's config.json passes.
void check_smp_config(const std::filesystem::path& folder);

/// Writes what `smp.from_pretrained` opens. Throws InputError if smp has no such network, or if
/// that would replace files that are not smp's.
void save_smp_folder(const std::filesystem::path& folder, const SafetensorsReader& model);

}  // namespace unet
