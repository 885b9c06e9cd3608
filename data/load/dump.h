#pragma once

#include <filesystem>

#include "data/dataset.h"

namespace unet::data {

/// Writes each item as the network gets it, to `folder`/images and `folder`/targets, and lists the
/// validation items in `folder`/valid.txt. Throws InputError rather than overwrite one of its
/// inputs.
void dump_items(const Dataset& dataset, int threads, const std::filesystem::path& folder);

}  // namespace unet::data
