#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/image/class_list.h"

namespace unet::data {

/// Lowers A to Z and leaves every other byte.
std::string lower_case(std::string text);

bool is_broken_link(const std::filesystem::path& path);

/// The entries of a folder in byte order, without hidden ones. Throws InputError if it cannot be
/// read.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder);

using Paths = std::vector<std::filesystem::path>;

/// The files in a folder and below it, as paths from there, in byte order. Links are followed.
Paths list_files(const std::filesystem::path& folder);

/// Those that are images, even in a format that is not read, so that it can be refused by name.
/// Such a file, or an array, is passed over beside an image of its stem, unless `with_sidecars`.
Paths list_images(const std::filesystem::path& folder, bool with_sidecars = false);
/// The same, among some of the folder's files.
Paths images_among(const std::filesystem::path& folder, Paths files, bool with_sidecars = false);
/// It stops at the first.
bool has_images(const std::filesystem::path& folder);

/// A folder for each class: its name, as far as that makes a plain and distinct one.
Paths class_folders(const ClassList& classes);

}  // namespace unet::data
