#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/notice.h"
#include "data/discover/layout.h"
#include "data/item.h"

namespace unet::data {

/// Pairs each image with its one mask, in byte order of the images' names. An image that has none,
/// or several, adds a line to `faults` instead.
std::vector<Item> pair_files(const FolderPair& folders, std::vector<std::string>& faults,
                             const Notice& warn);

/// Which of `names`, paths from a folder of images, a file lists: a line each, extension optional,
/// by the whole path, by its last parts, or with folders before it. Lines that name none are added
/// to `unknown`.
std::vector<bool> listed_in(const std::filesystem::path& list,
                            std::span<const std::filesystem::path> names,
                            std::vector<std::string>& unknown);

}  // namespace unet::data
