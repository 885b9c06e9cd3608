#include "data/discover/files.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "core/error.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

bool has_image_extension(const fs::path& path) {
  constexpr std::array<std::string_view, 7> kExtensions{".png", ".jpg", ".jpeg", ".bmp",
                                                        ".gif", ".tif", ".tiff"};
  return std::ranges::count(kExtensions, lower_case(path.extension())) > 0;
}

void sort_by_bytes(std::vector<fs::path>& paths) {
  std::ranges::sort(paths, {}, &fs::path::native);
}

void collect(const fs::path& root, const fs::path& below, std::set<fs::path> ancestors,
             std::vector<fs::path>& found) {
  const fs::path folder = below.empty() ? root : root / below;
  const std::vector<fs::path> entries = list_folder(folder);
  if (!ancestors.insert(fs::canonical(folder)).second) return;  // A link back up.
  for (const fs::path& entry : entries) {
    if (std::error_code error; fs::is_directory(entry, error)) {
      collect(root, below / entry.filename(), ancestors, found);
    } else if (has_image_extension(entry) ||
               (!entry.has_extension() && is_broken_link(entry))) {  // That may have been a folder.
      found.push_back(below / entry.filename());
    }
  }
}

}  // namespace

std::string lower_case(std::string text) {
  for (char& c : text) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return text;
}

bool is_broken_link(const fs::path& path) {
  std::error_code error;
  return fs::is_symlink(path, error) && !fs::exists(path, error);
}

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error == std::errc::no_such_file_or_directory) {
    throw InputError("{}: no such folder", folder.string());
  }
  if (error) throw InputError("{}: cannot read the folder: {}", folder.string(), error.message());

  std::vector<fs::path> paths;
  for (const fs::directory_entry& entry : entries) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('.') && name != "__MACOSX") paths.push_back(entry.path());
  }
  sort_by_bytes(paths);
  return paths;
}

std::vector<fs::path> list_images(const fs::path& folder) {
  std::vector<fs::path> found;
  collect(folder, {}, {}, found);
  sort_by_bytes(found);
  return found;
}

}  // namespace unet::data
