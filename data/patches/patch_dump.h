#pragma once

#include <filesystem>

#include "data/patches/case_store.h"

namespace unet::data {

/// Writes the middle patch of each case as the network gets it before augmentation, as a sheet of
/// its slices: to `folder`/images/CASE.png, or CASE_0000.png and so on for several channels, and to
/// `folder`/targets/CASE.png; `folder`/overlays has the labels over the first channel. Lists the
/// validation cases in `folder`/valid.txt. Throws InputError rather than write among the data.
void dump_patches(CaseStore& store, int threads, const std::filesystem::path& folder);

}  // namespace unet::data
