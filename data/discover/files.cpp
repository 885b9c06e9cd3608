#include "data/discover/files.h"

#include <algorithm>
#include <functional>
#include <set>

#include "core/error.h"
#include "core/format.h"
#include "data/decode/formats.h"
#include "data/decode/open.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

bool is_image_file(const fs::path& folder, const fs::path& name) {
  if (name.has_extension()) return has_image_extension(name) || !foreign_format(name).empty();
  return is_broken_link(folder / name) ||
         has_image_content(folder / name);  // A link may have been a folder.
}

bool may_be_sidecar(const fs::path& name) {
  return name.has_extension() &&
         (lower_case(name.extension()) == ".npy" || !has_image_extension(name));
}

void sort_by_bytes(std::vector<fs::path>& paths) {
  std::ranges::sort(paths, {}, &fs::path::native);
}

/// Visits the files until `visit` returns false, and then does so too.
bool walk(const fs::path& root, const fs::path& below, std::set<fs::path> ancestors,
          const std::function<bool(fs::path)>& visit) {
  const fs::path folder = below.empty() ? root : root / below;
  const Paths entries = list_folder(folder);
  if (!ancestors.insert(fs::canonical(folder)).second) return true;  // A link back up.
  return std::ranges::all_of(entries, [&](const fs::path& entry) {
    std::error_code error;
    return fs::is_directory(entry, error) ? walk(root, below / entry.filename(), ancestors, visit)
                                          : visit(below / entry.filename());
  });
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

Paths list_files(const fs::path& folder) {
  Paths found;
  walk(folder, {}, {}, [&](fs::path name) {
    found.push_back(std::move(name));
    return true;
  });
  sort_by_bytes(found);
  return found;
}

Paths list_images(const fs::path& folder, bool with_sidecars) {
  return images_among(folder, list_files(folder), with_sidecars);
}

Paths images_among(const fs::path& folder, Paths files, bool with_sidecars) {
  std::erase_if(files, [&](const fs::path& name) { return !is_image_file(folder, name); });
  if (with_sidecars || std::ranges::none_of(files, may_be_sidecar)) return files;
  std::set<std::string> stems;
  for (fs::path name : files) {
    if (!may_be_sidecar(name)) stems.insert(name.replace_extension());
  }
  std::erase_if(files, [&](fs::path name) {
    return may_be_sidecar(name) && stems.contains(name.replace_extension());
  });
  return files;
}

bool has_images(const fs::path& folder) {
  return !walk(folder, {}, {}, [&](const fs::path& name) { return !is_image_file(folder, name); });
}

Paths class_folders(const ClassList& classes) {
  constexpr size_t kMaxNameBytes = 200;
  Paths folders;
  std::set<std::string> taken;
  for (const ClassInfo& info : classes) {
    std::string plain = printable(as_utf8(info.name.substr(0, kMaxNameBytes)));
    std::ranges::replace_if(
        plain, [](char c) { return c == '/' || c == '\\'; }, '_');
    if (plain.empty() || plain[0] == '.') plain.insert(0, "_");
    std::string name = plain;
    for (int copy = 2; !taken.insert(lower_case(name)).second; ++copy)
      name = fmt::format("{}-{}", plain, copy);
    folders.emplace_back(name);
  }
  return folders;
}

}  // namespace unet::data
