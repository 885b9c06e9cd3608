#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace unet::data {

/// Lowers A to Z and leaves every other byte.
std::string lower_case(std::string text);

bool is_broken_link(const std::filesystem::path& path);

/// The entries of a folder in byte order, without hidden ones. Throws InputError if it cannot be
/// read.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder);

/// The files with an image's extension in a folder and below it, as paths from there, in byte
/// order. Links are followed.
std::vector<std::filesystem::path> list_images(const std::filesystem::path& folder);

}  // namespace unet::data
