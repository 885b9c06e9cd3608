#pragma once

#include <filesystem>
#include <span>

#include "data/dataset.h"

namespace unet::data {

/// Writes each item as the network gets it, to `folder`/images and `folder`/targets, and lists the
/// validation items in `folder`/valid.txt. A mask of class numbers looks black, so
/// `folder`/overlays shows it over its image. Throws InputError rather than overwrite an input.
void dump_items(const Dataset& dataset, int threads, const std::filesystem::path& folder);

/// Throws InputError if a dump to `folder` would write beside one of these files.
void require_dump_apart(std::span<const std::filesystem::path> inputs,
                        const std::filesystem::path& folder);

}  // namespace unet::data
