#include "data/volumes/volume_layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/error.h"
#include "core/file.h"
#include "core/format.h"
#include "data/discover/layout.h"
#include "data/discover/name_rules.h"
#include "data/volumes/volume_file.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

std::string and_more(size_t count) {
  return count > 1 ? fmt::format(", like {} more", count - 1) : "";
}

/// The rules for images' names take off one extension, and .nii.gz is two.
fs::path pairing_name(const fs::path& stem) { return fs::path(stem) += ".volume"; }

std::optional<NameRule> rule_of(const DataOptions& options) {
  if (options.labels.pair.empty()) return std::nullopt;
  const NameRule rule = NameRule::parse(options.labels.pair);
  const auto for_stems = [](const NamePattern& pattern) {
    return NamePattern(pattern.before(), volume_stem(pattern.after()));
  };
  return NameRule{for_stems(rule.image), for_stems(rule.mask)};
}

/// Files from one folder, by their pairing names: one each, or those of a case's channels.
using FilesByName = std::map<fs::path, Paths>;

FilesByName by_stem(const Paths& files) {
  FilesByName named;
  for (const fs::path& file : files) named[pairing_name(volume_stem(file))].push_back(file);
  return named;
}

FilesByName by_case(const FilesByName& files) {
  FilesByName cases;
  for (const auto& [name, paths] : files) {
    const auto channel = ChannelName::of(volume_stem(paths[0]));
    Paths& own = cases[channel ? pairing_name(channel->case_name) : name];
    own.insert(own.end(), paths.begin(), paths.end());
  }
  return cases;
}

Paths names_of(const FilesByName& files) {
  Paths names;
  names.reserve(files.size());
  for (const auto& [name, paths] : files) names.push_back(name);
  return names;
}

/// One way to read the names in a pair of folders.
struct NameReading {
  FilesByName scans;
  std::optional<NameRule> rule;
  Pairing pairing;

  NameReading(FilesByName all, const Paths& masks, std::optional<NameRule> by)
      : scans(std::move(all)), rule(std::move(by)) {
    if (rule) std::erase_if(scans, [&](const auto& one) { return !rule->image.key_of(one.first); });
    pairing = pair_names(names_of(scans), masks, rule);
  }
};

/// In X_0001.nii.gz the number may be a channel's or the case's own. The masks' names tell which.
NameReading read_names(const FilesByName& files, const Paths& masks,
                       const std::optional<NameRule>& rule) {
  const NameReading whole(files, masks, rule);
  const NameReading joined(by_case(files), masks, rule);
  const NameReading& best = whole.pairing.owned > joined.pairing.owned ? whole : joined;
  if (rule || best.pairing.pairs_most()) return best;
  for (const NameReading* reading : {&joined, &whole}) {
    const auto inferred = infer_rule(names_of(reading->scans), masks);
    if (inferred && inferred->is_sure) return {reading->scans, masks, inferred->rule};
  }
  return best;
}

/// Empty if they are one file, or the channels from 0 up.
std::string channel_fault(const fs::path& folder, const Paths& files, const std::string& name) {
  for (int64_t c = 0; c < std::ssize(files); ++c) {
    const std::string stem = volume_stem(files[c]);
    const std::string wanted = ChannelName{name, c}.stem();
    if (stem == wanted || (stem == name && files.size() == 1)) continue;
    if (stem == name || (c > 0 && stem == volume_stem(files[c - 1]))) {
      return fmt::format("{}: it is the same case as {}; remove or rename one",
                         (folder / files[c]).string(), files[c > 0 ? c - 1 : 1].string());
    }
    return fmt::format("{}: this channel is missing, though there is {}",
                       (folder / wanted).string() + volume_ending(files[c]), files[c].string());
  }
  return {};
}

class CasePairer {
 public:
  CasePairer(const DataOptions& options, std::string ending, PairedCases& found, const Notice& warn)
      : rule_(rule_of(options)),
        missing_(options.labels.missing_masks.value_or(MissingMasks::kRefuse)),
        ending_(std::move(ending)),
        found_(found),
        warn_(warn) {}

  void add(const FolderPair& folders, std::vector<VolumeCase>& cases) {
    auto [files, masks] = list(folders);
    const NameReading reading = read_names(files, names_of(masks), rule_);
    if (reading.pairing.owned == 0 && !masks.empty()) {
      throw InputError(
          "{}: it has no mask, nor has any other scan, since no name in {}, such as {}, is a "
          "scan's own; --pair IMAGE:MASK says how names pair, with a star for what they share",
          (folders.images / files.begin()->second[0]).string(), folders.masks.string(),
          masks.begin()->second[0].string());
    }
    if (reading.rule) notes_.insert("names pair as " + reading.rule->text());
    for (size_t index = 0; const auto& [name, images] : reading.scans) {
      Paths own;
      for (const fs::path& mask : reading.pairing.masks_of[index++]) {
        for (const fs::path& file : masks.at(mask)) own.push_back(folders.masks / file);
      }
      add_case(folders, fs::path(name).replace_extension(), images, own, cases);
    }
    if (const Paths& orphans = reading.pairing.orphans; !orphans.empty() && !folders.shares_masks) {
      warn_(fmt::format("{} has no scan and is left out{}",
                        (folders.masks / masks.at(orphans[0])[0]).string(),
                        and_more(orphans.size())));
    }
  }

  void finish() {
    if (unlabelled_ > 0) {
      notes_.insert(fmt::format("{} scans have no mask and are {}", unlabelled_,
                                missing_ == MissingMasks::kSkip ? "left out" : "all background"));
    }
    found_.notes.assign(notes_.begin(), notes_.end());
  }

 private:
  /// As in nnU-Net, files with another ending than dataset.json's are passed over, unless all are.
  FilesByName volumes_in(const fs::path& folder) const {
    Paths files = list_volumes(folder);
    const auto others = std::ranges::stable_partition(
        files, [&](const fs::path& file) { return lower_case(volume_ending(file)) == ending_; });
    if (!others.empty() && others.size() < files.size()) {
      warn_(fmt::format("{} does not end in dataset.json's {} and is left out{}",
                        (folder / others.front()).string(), ending_, and_more(others.size())));
      files.erase(others.begin(), others.end());
    }
    return by_stem(files);
  }

  /// The scans' files, and the masks.
  std::pair<FilesByName, FilesByName> list(const FolderPair& folders) const {
    FilesByName files = volumes_in(folders.images);
    FilesByName masks;
    if (!folders.masks.empty() && resolved(folders.images) == resolved(folders.masks)) {
      Paths names = names_of(files);
      if (rule_) names = tell_masks_apart(names, *rule_).masks;
      for (const fs::path& name : names) {
        if (rule_ || has_mask_ending(name)) masks.insert(files.extract(name));
      }
    } else if (!folders.masks.empty()) {
      masks = volumes_in(folders.masks);
    }
    if (files.empty()) {
      throw InputError("{}: the folder has no scans: {}", folders.images.string(), kVolumeFormats);
    }
    return {std::move(files), std::move(masks)};
  }

  void add_case(const FolderPair& folders, const std::string& name, const Paths& images,
                const Paths& masks, std::vector<VolumeCase>& cases) {
    VolumeCase one{.name = folders.group / name, .mask = masks.empty() ? "" : masks[0]};
    for (const fs::path& image : images) one.images.push_back(folders.images / image);
    if (masks.empty() && folders.only_labelled) return;
    unlabelled_ += masks.empty() && missing_ != MissingMasks::kRefuse ? 1 : 0;
    if (masks.empty() && missing_ == MissingMasks::kSkip) return;

    std::string fault = channel_fault(folders.images, images, name);
    if (fault.empty() && masks.size() > 1) {
      fault = fmt::format("{}: it has more than one mask: {} and {}", one.images[0].string(),
                          masks[0].string(), masks[1].string());
    } else if (fault.empty() && masks.empty() && missing_ == MissingMasks::kRefuse) {
      fault = fmt::format(
          "{}: it has no mask in {}; pass --missing-masks background if such scans have nothing "
          "to find, or --missing-masks skip",
          one.images[0].string(), folders.masks.string());
    }
    if (!fault.empty()) return found_.faults.push_back(fault);
    cases.push_back(std::move(one));
  }

  std::optional<NameRule> rule_;
  MissingMasks missing_;
  std::string ending_;
  PairedCases& found_;
  const Notice& warn_;
  std::set<std::string> notes_;
  int64_t unlabelled_ = 0;
};

Layout locate_volumes(const DataOptions& options) {
  if (options.images.empty() != options.targets.empty())
    throw InputError("--images and --targets go together");
  if (!options.images.empty()) return layout_of_named(options.images, options.targets);
  const fs::path& root = options.root;
  const fs::path masks =
      options.labels.mask_folder.empty() ? "labelsTr" : options.labels.mask_folder;
  if (is_directory(root / "imagesTr") && is_directory(root / masks))
    return {{{root / "imagesTr", root / masks}}};
  const std::optional<NameRule> rule = rule_of(options);
  if (rule && rule->has_folders()) return {{{root, root}}};
  const LayoutOptions how{
      .mask_folder = options.labels.mask_folder,
      .has_rule = rule.has_value(),
      .takes_unlabelled = options.labels.missing_masks == MissingMasks::kBackground};
  if (std::optional<Layout> layout = recognize_layout(root, how)) return *layout;
  if (rule || std::ranges::any_of(names_of(by_stem(list_volumes(root))), has_mask_ending))
    return {{{root, root}}};
  throw InputError(
      "{}: no masks were found for its scans; put them in labelsTr/ beside imagesTr/, or in masks/ "
      "beside images/, or give --images and --targets",
      root.string());
}

void warn_of_unlisted(const fs::path& root, const PairedCases& found, const Notice& warn) {
  const fs::path folder = root / "imagesTr";
  if (!is_directory(folder)) return;
  std::set<fs::path> listed;
  for (const auto* part : {&found.train, &found.valid}) {
    for (const VolumeCase& one : *part) {
      for (const fs::path& image : one.images) listed.insert(resolved(image));
    }
  }
  Paths names = list_volumes(folder);
  std::erase_if(names,
                [&](const fs::path& name) { return listed.contains(resolved(folder / name)); });
  if (names.empty()) return;
  warn(fmt::format("{} is not listed in dataset.json and is left out{}",
                   (folder / names[0]).string(), and_more(names.size())));
}

}  // namespace

PairedCases pair_cases(const DataOptions& options, const std::optional<DatasetFile>& file,
                       const Notice& warn) {
  if (options.valid_images.empty() != options.valid_targets.empty())
    throw InputError("--valid-images and --valid-targets go together");
  PairedCases found;
  Layout layout;
  const LabelOptions& labels = options.labels;
  if (file && !file->training.empty() && options.images.empty() && labels.mask_folder.empty() &&
      labels.pair.empty() && !labels.missing_masks) {
    found = {file->training, file->validation};
    warn_of_unlisted(options.root, found, warn);
  } else {
    layout = locate_volumes(options);
  }
  if (!options.valid_images.empty()) {
    found.valid.clear();
    layout.valid = {{options.valid_images, options.valid_targets}};
  }
  for (const std::string& warning : layout.warnings) warn(warning);

  CasePairer pairer(options, file ? lower_case(file->file_ending) : "", found, warn);
  for (const FolderPair& folders : layout.train) pairer.add(folders, found.train);
  if (found.train.empty() && !found.faults.empty()) throw BadFiles(found.faults);
  if (found.train.empty()) throw InputError("{}: no scans have a mask", options.folder().string());
  for (const FolderPair& folders : layout.valid) pairer.add(folders, found.valid);
  pairer.finish();
  return found;
}

}  // namespace unet::data
