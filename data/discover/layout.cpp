#include "data/discover/layout.h"

#include <algorithm>
#include <functional>

#include "core/error.h"
#include "core/format.h"
#include "data/discover/name_rules.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

/// How far below DATA a folder of images may lie.
constexpr int kMaxLayoutDepth = 3;

/// What one folder holds.
class Folder {
 public:
  explicit Folder(const fs::path& path) {
    for (const fs::path& entry : list_folder(path)) {
      if (std::error_code error; fs::is_directory(entry, error)) {
        folders.push_back(entry);
      } else if (!entry.has_extension() && FolderName::of(entry).role != FolderName::kOther &&
                 is_broken_link(entry)) {
        throw InputError("{}: a link to nothing", entry.string());
      } else {
        files.push_back(entry.filename());
      }
    }
  }

  /// The surest name first.
  Paths all(FolderName::Role role, Part part = Part::kNone) const {
    Paths found;
    std::ranges::copy_if(folders, std::back_inserter(found), [&](const fs::path& folder) {
      const FolderName name = FolderName::of(folder);
      return name.role == role && name.part == part;
    });
    std::ranges::stable_sort(found, {},
                             [](const fs::path& folder) { return FolderName::of(folder).rank; });
    return found;
  }

  /// One with images goes before one without.
  std::optional<fs::path> find(FolderName::Role role, Part part = Part::kNone) const {
    const Paths found = all(role, part);
    if (found.empty()) return std::nullopt;
    const auto filled = found.size() > 1 ? std::ranges::find_if(found, has_images) : found.end();
    return filled == found.end() ? found[0] : *filled;
  }

  std::optional<fs::path> named(const std::string& name) const {
    const auto found = std::ranges::find(
        folders, folded(name), [](const fs::path& one) { return folded(one.filename()); });
    return found == folders.end() ? std::nullopt : std::optional(*found);
  }

  Paths folders;
  Paths files;  ///< Their names alone.
};

std::string left_out(const Paths& paths, std::string_view why) {
  return fmt::format("{} {} and is left out{}", paths[0].string(), why,
                     paths.size() > 1 ? fmt::format(", like {} more", paths.size() - 1) : "");
}

/// Those with images, other than the parts.
Paths beside_parts(const fs::path& path) {
  Folder folder(path);
  std::erase_if(folder.folders, [](const fs::path& one) {
    return FolderName::of(one).role == FolderName::kPart || !has_images(one);
  });
  for (const fs::path& name : images_among(path, folder.files))
    folder.folders.push_back(path / name);
  return folder.folders;
}

Layout with_parts_below(const fs::path& images, const fs::path& masks) {
  const Parts of_images = find_parts(images);
  const Parts of_masks = find_parts(masks);
  if (!of_masks.train && of_images.train) {
    if (images_among(masks, Folder(masks).files).empty())
      throw InputError("{}: no masks: it has no folder 'train'", masks.string());
    Layout layout{{{.images = *of_images.train, .masks = masks, .shares_masks = true}}};
    if (of_images.valid)
      layout.valid = {{.images = *of_images.valid, .masks = masks, .shares_masks = true}};
    return layout;
  }
  // Beside other folders, `train` may as well be a kind of vehicle.
  if (!of_masks.train || (!of_images.train && !of_masks.valid && !beside_parts(masks).empty()))
    return {{{images, masks}}};
  if (!of_images.train) {  // The masks alone say which part an image is in.
    Layout layout{{{images, *of_masks.train, {}, true}}};
    if (of_masks.valid) layout.valid = {{images, *of_masks.valid, {}, true}};
    return layout;
  }
  Layout layout{{{*of_images.train, *of_masks.train}}};
  if (of_images.valid && !of_masks.valid)
    throw InputError("{}: no masks: it has no folder 'valid'", masks.string());
  if (of_images.valid) layout.valid = {{*of_images.valid, *of_masks.valid}};
  if (const Paths others = beside_parts(images); !others.empty())
    layout.warnings.push_back(left_out(others, "is in no part, such as train,"));
  return layout;
}

std::optional<Layout> pascal_voc(const Folder& root) {
  const auto images = root.named("jpegimages");
  const auto masks = root.named("segmentationclass");
  if (!images || !masks) return std::nullopt;
  const auto sets = root.named("imagesets");
  const auto folder = sets ? Folder(*sets).named("segmentation") : std::nullopt;
  Paths lists = folder ? list_folder(*folder) : Paths{};
  std::erase_if(lists, [](const fs::path& list) { return list.extension() != ".txt"; });
  const auto list_of = [&](Part part) {
    const auto found = std::ranges::find(
        lists, part, [](const fs::path& list) { return FolderName::of(list.stem()).part; });
    return found == lists.end() ? fs::path() : *found;
  };
  const fs::path train = lists.size() == 1 ? lists[0] : list_of(Part::kTrain);
  Layout layout{{{*images, *masks, train, train.empty()}}};
  if (const fs::path valid = list_of(Part::kValid);
      !train.empty() && !valid.empty() && valid != train)
    layout.valid = {{*images, *masks, valid}};
  return layout;
}

class LayoutFinder {
 public:
  explicit LayoutFinder(const LayoutOptions& options) : options_(options) {}

  std::optional<Layout> find(const fs::path& path, int depth) const {
    const Folder folder(path);
    if (auto layout = side_by_side(folder)) return with_others_named(std::move(*layout), folder);
    if (auto layout = pascal_voc(folder)) return layout;
    if (folder.find(FolderName::kImages, Part::kTrain) ||
        folder.find(FolderName::kPart, Part::kTrain)) {
      const std::optional<Layout> layout = in_parts(folder, depth);
      return layout ? std::optional(with_others_named(*layout, folder)) : layout;
    }
    const Paths loose = images_among(path, folder.files, options_.has_rule);
    std::optional<Layout> groups = in_groups(folder, depth);
    if (groups && (loose.empty() || 2 * loose.size() < list_images(path).size())) {
      if (!loose.empty())
        groups->warnings.push_back(
            left_out({path / loose[0]}, "lies beside the folders of images and masks,"));
      return groups;
    }
    const bool mixed = options_.of_masks && options_.mask_folder.empty() && !loose.empty() &&
                       (options_.has_rule || tell_masks_apart(path, loose));
    return mixed ? Layout{{{path, path}}} : groups;
  }

 private:
  /// Warns of further folders that have images and masks.
  static Layout with_others_named(Layout layout, const Folder& folder) {
    Paths others;
    for (const fs::path& other : folder.folders) {
      const auto lies_in_it = [&](const FolderPair& pair) {
        return std::ranges::mismatch(other, pair.images).in1 == other.end();
      };
      const FolderName name = FolderName::of(other);
      if (name.part == Part::kTest || name.role == FolderName::kMasks ||
          std::ranges::any_of(layout.train, lies_in_it) ||
          std::ranges::any_of(layout.valid, lies_in_it))
        continue;
      std::error_code error;
      if (const fs::directory_iterator entries(other, error); error) continue;
      if (const Folder own(other); own.find(FolderName::kImages) && own.find(FolderName::kMasks))
        others.push_back(other);
    }
    if (!others.empty()) layout.warnings.push_back(left_out(others, "has images and masks too,"));
    return layout;
  }

  std::optional<Layout> side_by_side(const Folder& folder) const {
    const auto images = folder.find(FolderName::kImages);
    if (!images) return std::nullopt;
    std::vector<std::string> warnings;
    const auto masks = options_.mask_folder.empty() ? choose_masks(folder, *images, warnings)
                                                    : folder.named(options_.mask_folder);
    if (!masks || !has_images(*masks)) return std::nullopt;
    Layout layout = with_parts_below(*images, *masks);
    std::ranges::copy(warnings, std::back_inserter(layout.warnings));
    return layout;
  }

  /// Several folders beside the images may hold labels of some kind.
  std::optional<fs::path> choose_masks(const Folder& folder, const fs::path& images,
                                       std::vector<std::string>& warnings) const {
    Paths candidates = folder.all(FolderName::kMasks);
    for (const fs::path& other : folder.all(FolderName::kOther)) {
      const std::string name = other.filename();
      if (options_.of_masks && speaks_of_labels(name) && part_in_name(name) == Part::kNone)
        candidates.push_back(other);
    }
    std::erase_if(candidates, std::not_fn(has_images));
    if (candidates.empty()) return std::nullopt;
    if (candidates.size() == 1 || !options_.of_masks) return candidates[0];

    const Paths names = list_images(images);
    Paths fitting;
    bool first_is_plain = false;
    for (const fs::path& candidate : candidates) {
      const Paths masks = list_images(candidate);
      const bool plain = pair_names(names, masks).pairs_most();
      if (fitting.empty()) first_is_plain = plain;
      if (plain || infer_rule(names, masks)) fitting.push_back(candidate);
    }
    if (fitting.size() <= 1) return fitting.empty() ? candidates[0] : fitting[0];
    const auto names_of = [&] {
      std::vector<std::string> words(fitting.size());
      std::ranges::transform(fitting, words.begin(),
                             [](const fs::path& one) { return one.filename().string(); });
      return joined(words);
    };
    constexpr int kUsualNames = 5;
    const FolderName first = FolderName::of(fitting[0]);
    if (first_is_plain && first.role == FolderName::kMasks && first.rank < kUsualNames) {
      warnings.push_back(fmt::format(
          "the masks are taken from {}, though each of {} fits the images; --targets names another",
          fitting[0].string(), names_of()));
      return fitting[0];
    }
    // What is only called a mask may be a field of view.
    std::ranges::stable_partition(
        fitting, [](const fs::path& one) { return !folded(one.filename()).starts_with("mask"); });
    throw InputError(
        "{}: each image has more than one mask, in the folders {}; choose the labels, as with "
        "--targets {}",
        images.string(), names_of(), shell_word(fitting[0].filename()));
  }

  /// A part's masks are beside it, as in `train_masks`, or else in it.
  std::optional<Layout> one_part(const Folder& folder, Part part, int depth) const {
    auto images = folder.find(FolderName::kImages, part);
    if (!images) images = folder.find(FolderName::kPart, part);
    if (!images) return std::nullopt;
    const auto masks = folder.find(FolderName::kMasks, part);
    if (masks && has_images(*masks)) return Layout{{{*images, *masks}}};
    std::optional<Layout> layout = find(*images, depth + 1);
    if (layout || part == Part::kTrain || !has_images(*images)) return layout;
    throw InputError(
        "{}: no masks were found for it, as they were for the training images; name the training "
        "folder alone to split that",
        images->string());
  }

  std::optional<Layout> in_parts(const Folder& folder, int depth) const {
    std::optional<Layout> layout = one_part(folder, Part::kTrain, depth);
    if (const auto valid = layout ? one_part(folder, Part::kValid, depth) : std::nullopt) {
      layout->valid = valid->train;
      std::ranges::copy(valid->warnings, std::back_inserter(layout->warnings));
    }
    return layout;
  }

  /// A layout in each of several folders.
  std::optional<Layout> in_groups(const Folder& folder, int depth) const {
    if (depth >= kMaxLayoutDepth) return std::nullopt;
    Layout all;
    Paths unlabelled;
    for (const fs::path& group : folder.folders) {
      const Part part = FolderName::of(group).part;
      if (part == Part::kTest) continue;
      std::optional<Layout> own = find(group, depth + 1);
      if (!own && has_images(group)) unlabelled.push_back(group);
      if (!own) continue;
      const auto add = [&](std::vector<FolderPair>& from, std::vector<FolderPair>& to) {
        for (FolderPair& pair : from) {
          pair.group = group.filename() / pair.group;
          to.push_back(std::move(pair));
        }
      };
      add(own->train, part == Part::kValid ? all.valid : all.train);
      add(own->valid, all.valid);
      if (all.warnings.empty()) all.warnings = own->warnings;
    }
    if (all.train.empty()) return std::nullopt;
    if (options_.takes_unlabelled) {
      for (const fs::path& group : unlabelled)
        all.train.push_back({.images = group, .group = group.filename()});
    } else if (!unlabelled.empty()) {
      all.warnings.push_back(left_out(unlabelled, "has no masks") +
                             "; if its images have no objects, pass --missing-masks background");
    }
    return all;
  }

  const LayoutOptions& options_;
};

}  // namespace

Parts find_parts(const fs::path& root) {
  const Folder folder(root);
  return {folder.find(FolderName::kPart, Part::kTrain),
          folder.find(FolderName::kPart, Part::kValid)};
}

std::optional<Layout> recognize_layout(const fs::path& root, const LayoutOptions& options) {
  return LayoutFinder(options).find(root, 0);
}

Layout layout_of_named(const fs::path& images, const fs::path& masks) {
  // Beside other folders, `train` may as well be a kind of vehicle.
  const Parts parts = find_parts(masks);
  const bool parted = parts.train && (parts.valid || beside_parts(masks).empty());
  return parted ? with_parts_below(images, masks) : Layout{{{images, masks}}};
}

}  // namespace unet::data
