#include "data/discover/paired.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/file.h"
#include "core/format.h"
#include "data/discover/class_files.h"
#include "data/discover/class_list_file.h"
#include "data/discover/layout.h"
#include "data/discover/name_rules.h"
#include "data/text/listed.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

std::optional<NameRule> rule_of(const DataOptions& options) {
  return options.labels.pair.empty() ? std::nullopt
                                     : std::optional(NameRule::parse(options.labels.pair));
}

std::optional<Layout> locate(const DataOptions& options) {
  const bool of_masks = output_of(options.task).is_mask();
  if (options.valid_images.empty() != options.valid_targets.empty() &&
      (of_masks || !options.targets.empty()))
    throw InputError("--valid-images and --valid-targets go together");
  const std::optional<NameRule> rule = rule_of(options);
  std::optional<Layout> layout;
  if (!options.targets.empty()) {
    if (of_masks && (is_regular_file(options.targets) || !has_images(options.targets)))
      return std::nullopt;
    if (options.images.empty()) throw InputError("--images and --targets go together");
    // One folder may hold shapes beside its images.
    if (of_masks && !rule && resolved(options.images) == resolved(options.targets) &&
        !tell_masks_apart(options.images, list_images(options.images)))
      return std::nullopt;
    layout = layout_of_named(options.images, options.targets);
  } else if (options.images.empty() || of_masks) {
    const fs::path& root = options.folder();
    if (rule && rule->has_folders()) {
      layout.emplace().train.emplace_back(root, root);
    } else {
      layout = recognize_layout(root, {of_masks, options.labels.mask_folder, rule.has_value(),
                                       options.labels.missing_masks == MissingMasks::kBackground});
    }
  }
  if (layout && !options.valid_targets.empty())
    layout->valid = {{options.valid_images, options.valid_targets}};
  return layout;
}

/// As `test-volume.tif` is beside `train-volume.tif`. `images` are in byte order.
bool is_test_file(const fs::path& name, const Paths& images) {
  return lower_case(name.filename()).starts_with("test") &&
         lower_case(images.back().filename()).starts_with("train");
}

/// As `X_superpixels.png` or `X_mask_1.png` is to `X.jpg`. `images` are in byte order.
bool is_companion(const fs::path& name, const Paths& images) {
  const std::string stem = fs::path(name).replace_extension();
  const size_t cut = stem.find_last_of("_-");
  if (speaks_of_labels(name.stem())) return true;
  if (cut == std::string::npos ||
      stem.find_first_not_of("0123456789", cut + 1) == std::string::npos)
    return false;
  const std::string other = stem.substr(0, cut) + '.';
  const auto next = std::ranges::lower_bound(images, other, {}, &fs::path::native);
  return next != images.end() && next->native().starts_with(other);
}

/// Makes items of the files in a layout's folders.
class Pairer {
 public:
  Pairer(const DataOptions& options, Dataset& dataset, const Notice& warn)
      : options_(options), dataset_(dataset), warn_(warn), rule_(rule_of(options)) {}

  void add(const FolderPair& given, std::vector<Item>& items) {
    const FolderPair folders = with_masks_below(given);
    const Files files = pair_files(folders);
    std::vector<std::string> unknown;
    const std::vector<bool> listed = folders.list.empty()
                                         ? std::vector(files.images.size(), true)
                                         : listed_in(folders.list, files.images, unknown);
    for (const std::string& line : unknown)
      dataset_.faults.push_back(fmt::format("{}: it lists {}, but that is not found in {}",
                                            folders.list.string(), line, folders.images.string()));
    for (size_t index = 0; index < files.images.size(); ++index) {
      if (listed[index]) add_item(folders, files, index, items);
    }
    if (const Paths& orphans = files.pairing.orphans;
        !orphans.empty() && folders.list.empty() && !folders.shares_masks) {
      warn_(fmt::format("{} has no image and is left out{}{}",
                        (folders.masks / orphans[0]).string(),
                        orphans.size() > 1 ? fmt::format(", like {} more", orphans.size() - 1) : "",
                        pair_object_files(files.images, orphans)
                            ? "; if each class has its files, list the classes in codes.txt"
                            : ""));
    }
  }

  void finish() {
    if (has_class_files_ && !plain_mask_.empty())
      throw InputError(
          "{}: it is an image's only mask, but other images have a mask for each class",
          plain_mask_.string());
    if (has_class_files_ || has_object_files_) {
      number_classes(*classes_, options_, dataset_, warn_);
      notes_.insert(has_class_files_ ? "a mask for each class" : "a mask for each object");
    } else {
      classes_->set_background(background_among(dataset_.codes.names).value_or(0));
    }
    if (missing_ > 0) {
      notes_.insert(fmt::format(
          "{} images have no mask and are {}", missing_,
          options_.labels.missing_masks == MissingMasks::kSkip ? "left out" : "all background"));
    }
    dataset_.notes.assign(notes_.begin(), notes_.end());
  }

 private:
  struct Files : ClassPairing {
    Paths images;
    bool by_object = false;
  };

  /// A single folder among the masks, as `annotations/trimaps`, is a class only if it can be.
  FolderPair with_masks_below(FolderPair folders) const {
    if (folders.masks.empty() || folders.masks == folders.images ||
        !output_of(options_.task).is_mask())
      return folders;
    const Paths masks = list_images(folders.masks);
    if (masks.empty() || !masks[0].has_parent_path()) return folders;
    const fs::path only = *masks[0].begin();
    if (*masks.back().begin() == only && !exists(folders.images / only) &&
        !is_black_and_white(folders.masks / masks[0]))
      folders.masks /= only;
    return folders;
  }

  MixedFolder list(const FolderPair& folders) const {
    MixedFolder files{list_images(folders.images, rule_.has_value()), {}, rule_};
    if (files.images.empty())
      throw InputError("{}: the folder has no images", folders.images.string());
    if (folders.masks.empty()) return files;
    if (resolved(folders.images) != resolved(folders.masks)) {
      files.masks = list_images(folders.masks, rule_.has_value());
    } else if (rule_) {
      files = tell_masks_apart(files.images, *rule_);
    } else {
      files = tell_masks_apart(folders.images, files.images).value_or(files);
    }
    if (rule_)
      std::erase_if(files.images, [&](const fs::path& name) { return !rule_->image.key_of(name); });
    return files;
  }

  Files pair_files(const FolderPair& folders) {
    auto [images, masks, rule] = list(folders);
    Files files{{pair_names(images, masks, rule)}};
    std::optional<InferredRule> inferred;
    if (!files.pairing.pairs_most() && !masks.empty() && files.pairing.owned < std::ssize(images)) {
      if (auto by_class = output_of(options_.task).is_mask()
                              ? pair_class_files(images, masks, dataset_.codes.names, rule)
                              : std::nullopt) {
        has_class_files_ = true;
        return {std::move(*by_class), std::move(images)};
      }
      if (!rule) inferred = infer_rule(images, masks);
      auto by_object = output_of(options_.task).has_boundary() && !rule &&
                               !(inferred && inferred->is_sure && images.size() > 1)
                           ? pair_object_files(images, masks)
                           : std::nullopt;
      if (by_object) {
        has_object_files_ = true;
        return {{std::move(*by_object)}, std::move(images), true};
      }
      if (inferred && inferred->is_sure) {
        rule = inferred->rule;
        files.pairing = pair_names(images, masks, rule);
        std::ranges::copy_if(
            masks, std::back_inserter(files.pairing.orphans),
            [&](const fs::path& mask) { return !inferred->rule.mask.key_of(mask); });
      }
    }
    if (files.pairing.owned == 0 && !masks.empty()) refuse_names(folders, images, masks, inferred);
    if (rule) notes_.insert("names pair as " + rule->text());
    files.images = std::move(images);
    return files;
  }

  [[noreturn]] void refuse_names(const FolderPair& folders, const Paths& images, const Paths& masks,
                                 const std::optional<InferredRule>& inferred) const {
    if (images.empty())
      throw InputError("{}: no images have a name like {}, which --pair gives",
                       folders.images.string(), rule_->image.text());
    throw InputError(
        "{}: it has no mask, nor has any other of the {} images, since no name in {}, such as {}, "
        "is {}; {}",
        (folders.images / images[0]).string(), images.size(), folders.masks.string(),
        masks[0].string(),
        rule_ ? "theirs by --pair " + shell_word(rule_->text()) : "an image's own with some ending",
        masks.size() > images.size() && pair_object_files(images, masks)
            ? "if each of those files is one object, pass --instances"
        : inferred ? "this would pair them: --pair " + shell_word(inferred->rule.text())
                   : "--pair IMAGE:MASK says how names pair, with a star for what they share");
  }

  void add_item(const FolderPair& folders, const Files& files, size_t index,
                std::vector<Item>& items) {
    const fs::path& name = files.images[index];
    const Paths& masks = files.pairing.masks_of[index];
    if (masks.empty() && folders.only_labelled) return;
    Item item{.image = {folders.images / name}, .name = folders.group / name};
    const bool by_class = !files.class_of.empty();
    // Where each class has its files, an image with none has no class, unless the user says
    // otherwise.
    const MissingMasks missing = options_.labels.missing_masks.value_or(
        by_class ? MissingMasks::kBackground : MissingMasks::kRefuse);
    const auto fault = [&](const std::string& cause) {
      dataset_.faults.push_back(fmt::format("{}: {}", item.image.path.string(), cause));
    };

    if (masks.empty() && is_test_file(name, files.images)) {
      notes_.insert("files named test have no masks and are left out");
      return;
    }
    if (masks.empty() && missing != MissingMasks::kSkip && folders.images == folders.masks &&
        is_companion(name, files.images))
      return fault(
          "it has no mask, and by its name is no image but goes with one; --missing-masks skip "
          "leaves such files out");
    if (masks.empty() && missing == MissingMasks::kRefuse)
      return fault(no_mask(item, folders, files.pairing.orphans));
    if (!warned_of_test_ && is_test_file(name, files.images)) {
      warned_of_test_ = true;
      warn_(
          fmt::format("{} is named as a test image, but is used like all others; move such images "
                      "to a folder test/ to keep them out",
                      item.image.path.string()));
    }
    if (masks.empty()) {
      ++missing_;
      if (missing == MissingMasks::kSkip) return;
      item.drawn = std::make_shared<DrawnMask>(classes_);
    } else if (by_class || files.by_object) {
      std::vector<ClassFile> own;
      for (const fs::path& mask : masks)
        own.push_back({by_class ? classes_->use(files.class_of.at(mask), folders.masks / mask)
                                : classes_->use_unnamed(folders.masks / mask),
                       {folders.masks / mask}});
      item.target.path = own[0].file.path;
      item.drawn = mask_of_class_files(classes_, std::move(own));
    } else if (masks.size() == 1) {
      plain_mask_ = item.target.path = folders.masks / masks[0];
    } else {
      return fault(fmt::format("it has more than one mask: {} and {}",
                               (folders.masks / masks[0]).string(),
                               (folders.masks / masks[1]).string()));
    }
    items.push_back(std::move(item));
  }

  /// Beside masks that have no image, the names are more likely at fault than masks missing.
  std::string no_mask(const Item& item, const FolderPair& folders, const Paths& orphans) const {
    return fmt::format(
        "{}it has no mask in {}; {}",
        is_broken_link(item.image.path) ? "a link to nothing, and " : "", folders.masks.string(),
        !orphans.empty() ? "some masks there have no image, so check the names, or see --pair"
        : output_of(options_.task).is_mask() ? "pass --missing-masks background if such images "
                                               "have no objects, or --missing-masks skip"
                                             : "--missing-masks skip leaves such images out");
  }

  const DataOptions& options_;
  Dataset& dataset_;
  const Notice& warn_;
  std::optional<NameRule> rule_;
  std::shared_ptr<ClassTable> classes_ = std::make_shared<ClassTable>();
  bool has_class_files_ = false;
  bool has_object_files_ = false;
  bool warned_of_test_ = false;
  fs::path plain_mask_;
  int64_t missing_ = 0;
  std::set<std::string> notes_;
};

}  // namespace

bool has_pairs(const DataOptions& options) {
  return (!options.targets.empty() || exists(options.folder())) && locate(options);
}

bool find_pairs(const DataOptions& options, Dataset& dataset, const Notice& warn) {
  const std::optional<Layout> layout = locate(options);
  if (!layout) return false;
  for (const std::string& warning : layout->warnings) warn(warning);
  Pairer pairer(options, dataset, warn);
  for (const FolderPair& folders : layout->train) pairer.add(folders, dataset.train);
  if (dataset.train.empty() && !dataset.faults.empty()) throw BadFiles(dataset.faults);
  if (dataset.train.empty())
    throw InputError("{}: no images have a mask", layout->train[0].images.string());
  for (const FolderPair& folders : layout->valid) pairer.add(folders, dataset.valid);
  pairer.finish();
  dataset.has_valid_folder = !layout->valid.empty();
  return true;
}

}  // namespace unet::data
