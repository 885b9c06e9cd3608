#include "data/discover/advice.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/error.h"
#include "core/format.h"
#include "data/decode/open.h"
#include "data/discover/class_files.h"
#include "data/discover/name_rules.h"
#include "data/scan/sizing.h"
#include "data/text/text_file.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

/// The images in and below each folder down to some depth, as paths from that folder.
using ImagesByFolder = std::map<fs::path, Paths>;

ImagesByFolder by_folders(const Paths& images) {
  constexpr int kDepth = 3;
  constexpr size_t kMaxFolders = 16;
  ImagesByFolder found;
  for (const fs::path& image : images) {
    fs::path folder;
    for (int depth = 0; const fs::path& name : image.parent_path()) {
      if (depth++ == kDepth) break;
      folder /= name;
      found[folder].push_back(image.lexically_relative(folder));
    }
  }
  std::vector<std::pair<int64_t, fs::path>> sizes;
  for (const auto& [folder, names] : found) sizes.emplace_back(-std::ssize(names), folder);
  std::ranges::sort(sizes);
  for (size_t i = kMaxFolders; i < sizes.size(); ++i) found.erase(sizes[i].second);
  return found;
}

/// Two folders whose files pair.
struct FolderMatch {
  fs::path images, targets;
  fs::path image, target;  ///< One pair, from the root.
  std::string rule;        ///< If it must be given.
  int64_t count = 0;       ///< Of the targets.
  bool by_class = false;   ///< Each folder among the targets is taken for a class.
  bool has_all = false;    ///< No image lacks its target.

  bool is_test() const { return part_in_folders(image) == Part::kTest; }
};

bool holds(const fs::path& outer, const fs::path& inner) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

std::optional<FolderMatch> match(const ImagesByFolder::value_type& images,
                                 const ImagesByFolder::value_type& targets) {
  // Both are in byte order, so their starts go together.
  const auto start_of = [](const Paths& names, size_t count) {
    return Paths(names.begin(), names.begin() + std::min(names.size(), count));
  };
  const Paths some_images = start_of(images.second, 2000);
  const Paths some_targets = start_of(targets.second, 50);
  FolderMatch found{images.first, targets.first};
  Pairing pairing = pair_names(some_images, some_targets);
  if (const auto by_class =
          pairing.pairs_most() ? std::nullopt : pair_class_files(some_images, some_targets, {}, {});
      by_class && targets.second.size() > images.second.size()) {
    pairing = by_class->pairing;
    found.by_class = true;
  } else if (!pairing.pairs_most()) {
    const std::optional<InferredRule> inferred = infer_rule(some_images, some_targets);
    if (!inferred) return std::nullopt;
    pairing = pair_names(some_images, some_targets, inferred->rule);
    if (!inferred->is_sure) found.rule = inferred->rule.text();
  }
  if (2 * pairing.owned < std::ssize(some_targets)) return std::nullopt;
  const auto first = std::ranges::find_if_not(pairing.masks_of, &Paths::empty);
  found.image = images.first / some_images[first - pairing.masks_of.begin()];
  found.target = targets.first / first->front();
  found.count = std::ssize(targets.second);
  found.has_all = images.second.size() <= targets.second.size();
  return found;
}

/// Those of a test part come last, and otherwise the largest first.
std::vector<FolderMatch> matches_among(const ImagesByFolder& folders) {
  std::vector<FolderMatch> found;
  for (const auto& images : folders) {
    for (const auto& targets : folders) {
      const Part of_images = part_in_folders(images.first / "");
      const Part of_targets = part_in_folders(targets.first / "");
      if (holds(images.first, targets.first) || holds(targets.first, images.first) ||
          (of_images != of_targets && of_images != Part::kNone && of_targets != Part::kNone))
        continue;
      if (const std::optional<FolderMatch> one = match(images, targets)) found.push_back(*one);
    }
  }
  // Names such as 000.png recur. Masks go with the images that a whole folder of them mirrors.
  const std::vector<FolderMatch> all = found;
  std::erase_if(found, [&](const FolderMatch& one) {
    return std::ranges::any_of(all, [&](const FolderMatch& wider) {
      return !wider.by_class && (wider.targets != one.targets || one.by_class) &&
             holds(wider.targets, one.targets) && !holds(wider.images, one.images);
    });
  });
  std::ranges::stable_sort(found, {}, [](const FolderMatch& one) {
    const Part part = part_in_folders(one.images / "");
    return std::tuple(part == Part::kTest, part == Part::kValid, -one.count);
  });
  return found;
}

std::string options_for(const fs::path& root, const FolderMatch& chosen,
                        const std::vector<FolderMatch>& all) {
  std::string text = fmt::format("--images {} --targets {}", shell_word(root / chosen.images),
                                 shell_word(root / chosen.targets));
  const auto valid = std::ranges::find_if(all, [&](const FolderMatch& one) {
    return part_in_folders(chosen.images / "") == Part::kTrain &&
           part_in_folders(one.images / "") == Part::kValid &&
           (one.targets.filename() == chosen.targets.filename() ||
            part_in_name(one.targets.filename()) == Part::kValid);
  });
  if (valid != all.end())
    text += fmt::format(" --valid-images {} --valid-targets {}", shell_word(root / valid->images),
                        shell_word(root / valid->targets));
  if (!chosen.rule.empty()) text += " --pair " + shell_word(chosen.rule);
  const auto twin = std::ranges::find_if(all, [&](const FolderMatch& one) {
    return one.images != chosen.images && one.images.filename() == chosen.images.filename() &&
           one.targets != chosen.targets &&
           part_in_folders(one.images / "") == part_in_folders(chosen.images / "");
  });
  return twin == all.end()
             ? text
             : fmt::format("{} (that leaves out others, such as {})", text, twin->images.string());
}

/// −1 for a path that speaks of inputs, 1 for one that speaks of good images, and otherwise 0.
int goodness(const fs::path& folder) {
  constexpr std::array kPoor{"lr",     "lq",      "low",   "noisy",  "noise",   "blur",
                             "blurry", "blurred", "input", "inputs", "degraded"};
  constexpr std::array kGood{"hr", "hq",     "high",    "clean",   "sharp",
                             "gt", "target", "targets", "original"};
  for (const std::string& word : pieces(lower_case(folder), "/_-. ")) {
    if (std::ranges::count(kPoor, word) > 0) return -1;
    if (std::ranges::count(kGood, word) > 0) return 1;
  }
  return 0;
}

/// 0 unless the target is the input's size some whole number of times.
int64_t scale_of(const fs::path& input, const fs::path& target) {
  try {
    const Extent small = open_image(input)->info().extent;
    const Extent large = open_image(target)->info().extent;
    const int64_t scale = scale_between(small, large);
    return std::abs(large.h - small.h * scale) < scale &&
                   std::abs(large.w - small.w * scale) < scale
               ? scale
               : 0;
  } catch (const InputError&) {
    return 0;
  }
}

std::optional<PairAdvice> best_pairs(const fs::path& root, std::vector<FolderMatch> matches,
                                     int64_t asked) {
  // Of several sizes, only the largest are the good images.
  std::vector<int64_t> scales;
  std::vector<fs::path> inputs;
  for (const FolderMatch& one : matches) {
    scales.push_back(scale_of(root / one.image, root / one.target));
    if (scales.back() > 1) inputs.push_back(one.images);
  }
  std::optional<size_t> best;
  std::tuple<bool, bool, int, int64_t> best_score;
  for (size_t i = 0; i < matches.size(); ++i) {
    const FolderMatch& one = matches[i];
    if (scales[i] == 0 || std::ranges::count(inputs, one.targets) > 0) continue;
    const int order = goodness(one.targets) - goodness(one.images);
    const std::tuple score{scales[i] > 1 || order > 0, scales[i] == asked, order, -scales[i]};
    if (best && score <= best_score) continue;
    best = i;
    best_score = score;
  }
  if (!best) return std::nullopt;
  return PairAdvice{options_for(root, matches[*best], matches), std::get<0>(best_score)};
}

/// As `X_LR.png` and `X_HR.png` are.
std::optional<PairAdvice> pairs_side_by_side(const fs::path& root, const Paths& images) {
  Paths poor, good;
  for (const fs::path& image : images) {
    if (const int kind = goodness(image.stem()); kind != 0)
      (kind < 0 ? poor : good).push_back(image);
  }
  const std::optional<InferredRule> inferred = infer_rule(poor, good);
  if (!inferred || 4 * poor.size() < images.size()) return std::nullopt;
  return PairAdvice{fmt::format("--images {0} --targets {0} --pair {1}", shell_word(root),
                                shell_word(inferred->rule.text())),
                    true};
}

std::string cure_for(const fs::path& root, const fs::path& codes, const ImagesByFolder& folders) {
  const std::vector<FolderMatch> all = matches_among(folders);
  std::vector<FolderMatch> of_masks;
  std::ranges::copy_if(all, std::back_inserter(of_masks), [&](const FolderMatch& one) {
    return (speaks_of_labels(one.target) || looks_like_mask(root / one.target)) &&
           !speaks_of_labels(one.image) && !looks_like_mask(root / one.image);
  });
  if (!of_masks.empty()) {
    const FolderMatch& best = of_masks[0];
    return fmt::format(
        "These {}pair: {}{}{}", best.is_test() ? "images of the test part " : "",
        options_for(root, best, of_masks), codes.empty() ? "" : " --codes " + shell_word(codes),
        best.has_all
            ? ""
            : ", with --missing-masks background if the images that have no mask have no objects");
  }
  if (const auto pairs = best_pairs(root, all, 0); pairs && pairs->is_sure)
    return "These are pairs of images: --task restore " + pairs->options;
  return "--images and --targets name any two folders, and --pair says how their names pair";
}

std::string contents_of(const Paths& images) {
  constexpr size_t kMaxNamed = 4;
  std::map<fs::path, int64_t> counts;
  for (const fs::path& image : images) ++counts[image.parent_path()];
  std::vector<std::string> parts;
  for (const auto& [folder, count] : counts) {
    if (parts.size() == kMaxNamed) break;
    parts.push_back(
        fmt::format("{} in {}", count, folder.empty() ? "the folder itself" : folder.string()));
  }
  if (counts.size() > kMaxNamed) parts.push_back("more elsewhere");
  return joined(parts);
}

}  // namespace

std::string advise_on_masks(const DataOptions& options) {
  constexpr const char* kExports = "an export in COCO, YOLO, LabelMe, VIA, CVAT or GeoJSON";
  const fs::path& root = options.folder();
  const Paths images = list_images(root);
  if (images.empty()) return fmt::format("{}: the folder has no images", root.string());
  if (!options.targets.empty())
    return fmt::format("{}: it has no masks, and is not {}", options.targets.string(), kExports);
  if (!options.labels.mask_folder.empty())
    return fmt::format(
        "{}: no masks are in a folder {} beside images/; --images and --targets name any two",
        root.string(), options.labels.mask_folder);
  return fmt::format(
      "{}: no masks were found for its images ({}): no images/ beside masks/, no X_mask.png beside "
      "X.jpg, and not {}. {}",
      root.string(), contents_of(images), kExports,
      cure_for(root, options.file_in_root("codes.txt"), by_folders(images)));
}

std::optional<PairAdvice> advise_on_pairs(const fs::path& folder, int64_t scale) {
  const Paths images = list_images(folder);
  if (auto advice = pairs_side_by_side(folder, images)) return advice;
  return best_pairs(folder, matches_among(by_folders(images)), scale);
}

}  // namespace unet::data
