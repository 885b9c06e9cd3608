#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace unet::data {

/// Which of `names`, paths from a folder of images, a file lists: a line each, extension optional,
/// by the whole path, by its last parts, or with folders before it. Lines that name none are added
/// to `unknown`.
std::vector<bool> listed_in(const std::filesystem::path& list,
                            std::span<const std::filesystem::path> names,
                            std::vector<std::string>& unknown);

}  // namespace unet::data
