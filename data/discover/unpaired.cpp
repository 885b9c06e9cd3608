#include "data/discover/unpaired.h"

#include <algorithm>
#include <map>
#include "core/error.h"
#include "core/format.h"
#include "core/image/labels.h"
#include "core/unicode.h"
#include "data/discover/files.h"
#include "data/discover/labels_file.h"
#include "data/discover/layout.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

struct Found {
  fs::path folder;
  LabelledImage image;
  bool validates = false;
};

void add_class_folders(const fs::path& folder, bool validates, std::vector<Found>& all,
                       const Notice& warn) {
  const size_t before = all.size();
  std::vector<fs::path> loose;
  for (const fs::path& name : list_images(folder)) {
    if (name.has_parent_path()) {
      all.push_back({folder, {name, *name.begin()}, validates});
    } else {
      loose.push_back(folder / name);
    }
  }
  if (all.size() == before)
    throw InputError("{}: it has no images in folders named for their classes, and no labels.csv",
                     folder.string());
  if (!loose.empty()) {
    warn(fmt::format("{} is in no class's folder and is left out{}", loose[0].string(),
                     loose.size() > 1 ? fmt::format(", like {} more", loose.size() - 1) : ""));
  }
}

bool holds_only_folders(const fs::path& folder) {
  const std::vector<fs::path> names = list_images(folder);
  return !names.empty() && std::ranges::all_of(names, &fs::path::has_parent_path);
}

/// Labels that differ only in Unicode form become one. A class's name must be text, so folders that
/// differ only in bytes which are not cannot be told apart.
void unify_labels(std::vector<Found>& all) {
  std::map<std::string, std::string> first_spellings;
  for (Found& found : all) {
    std::string& label = found.image.label;
    const std::string& first =
        first_spellings.try_emplace(composed(as_utf8(label)), label).first->second;
    if (composed(first) != composed(label)) {
      throw InputError(
          "{}: the names of the class folders {} and {} are not UTF-8, and cannot be told apart; "
          "rename them, as convmv does",
          found.folder.string(), shell_word(first), shell_word(label));
    }
    label = as_utf8(first);
  }
}

}  // namespace

void find_classified(const DataOptions& options, Dataset& dataset, const Notice& warn) {
  const fs::path& root = options.folder();
  const Parts parts = find_parts(root);
  std::vector<Found> all;
  if (const fs::path file = root / "labels.csv"; fs::exists(fs::symlink_status(file))) {
    for (const LabelledImage& image : read_labels(file, list_images(root), dataset.faults))
      all.push_back({root, image,
                     parts.train && parts.valid && *image.name.begin() == parts.valid->filename()});
    if (all.empty() && !dataset.faults.empty()) throw BadFiles(dataset.faults);
    if (all.empty()) throw InputError("{}: it lists no images that are found", file.string());
  } else if (parts.train && holds_only_folders(*parts.train)) {
    add_class_folders(*parts.train, false, all, warn);
    if (parts.valid && options.valid_images.empty())
      add_class_folders(*parts.valid, true, all, warn);
  } else {
    add_class_folders(root, false, all, warn);
  }
  if (!options.valid_images.empty()) add_class_folders(options.valid_images, true, all, warn);

  unify_labels(all);
  std::map<std::string, int64_t> numbers;
  for (const Found& found : all) numbers[found.image.label];
  if (std::ssize(numbers) > kMaxImageClasses)
    throw InputError("{}: it has {} classes, and the limit is {}", root.string(), numbers.size(),
                     kMaxImageClasses);
  for (auto& [name, number] : numbers) {
    number = std::ssize(dataset.codes.names);
    dataset.codes.names.push_back(name);
  }
  dataset.codes.lines = dataset.codes.names;
  for (const auto& [folder, image, validates] : all)
    (validates ? dataset.valid : dataset.train)
        .push_back({{folder / image.name}, {}, image.name, numbers[image.label]});
  dataset.has_valid_folder = !dataset.valid.empty();
}

void find_good_images(const DataOptions& options, Dataset& dataset) {
  const auto items_in = [](const fs::path& folder) {
    std::vector<Item> items;
    for (const fs::path& name : list_images(folder))
      items.push_back({{folder / name}, {folder / name}, name});
    if (items.empty()) throw InputError("{}: the folder has no images", folder.string());
    return items;
  };
  const Parts parts = find_parts(options.folder());
  dataset.makes_inputs = true;
  dataset.train = items_in(parts.train.value_or(options.folder()));
  if (!options.valid_images.empty()) {
    dataset.valid = items_in(options.valid_images);
  } else if (parts.train && parts.valid) {
    dataset.valid = items_in(*parts.valid);
  }
  dataset.has_valid_folder = !dataset.valid.empty();
}

}  // namespace unet::data
