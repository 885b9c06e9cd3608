#include "data/discover/names.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>
#include <vector>

#include "core/error.h"
#include "core/unicode.h"
#include "data/discover/files.h"
#include "data/text/text_file.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::pair<std::string_view, Part>, 7> kPartWords{{{"train", Part::kTrain},
                                                                       {"training", Part::kTrain},
                                                                       {"valid", Part::kValid},
                                                                       {"val", Part::kValid},
                                                                       {"validation", Part::kValid},
                                                                       {"test", Part::kTest},
                                                                       {"testing", Part::kTest}}};
constexpr std::array kImageFolders{"images", "imgs", "leftimg8bit", "inputs",
                                   "image",  "img",  "img_dir",     "input"};
constexpr std::array kMaskFolders{"masks", "labels", "annotations", "gtfine",       "targets",
                                  "mask",  "label",  "annotation",  "annot",        "ann_dir",
                                  "ann",   "target", "gt",          "ground_truth", "groundtruth"};

/// The runs of letters, in lower case.
std::vector<std::string> words_in(const std::string& name) {
  std::string letters = lower_case(name);
  std::ranges::replace_if(
      letters, [](char c) { return c > 0 && std::isalpha(c) == 0; }, ' ');
  return pieces(letters, " ");
}

FolderName role_named(std::string_view name) {
  for (const std::string_view format : {"_png", "_jpg", "_tif"}) {
    if (name.ends_with(format)) name.remove_suffix(format.size());
  }
  if (const auto* at = std::ranges::find(kImageFolders, name); at != kImageFolders.end())
    return {FolderName::kImages, Part::kNone, static_cast<int>(at - kImageFolders.begin())};
  if (const auto* at = std::ranges::find(kMaskFolders, name); at != kMaskFolders.end())
    return {FolderName::kMasks, Part::kNone, static_cast<int>(at - kMaskFolders.begin())};
  return {};
}

}  // namespace

std::string folded(const std::string& name) { return lower_case(composed(name)); }
std::string folded_stem(fs::path path) { return folded(path.replace_extension()); }

Part part_in_name(const std::string& name) {
  Part found = Part::kNone;
  for (const std::string& word : words_in(name)) {
    for (const auto& [spelling, part] : kPartWords) {
      if (word != spelling) continue;
      if (found != Part::kNone && found != part) return Part::kNone;
      found = part;
    }
  }
  return found;
}

Part part_in_folders(const fs::path& file) {
  Part found = Part::kNone;
  for (const fs::path& folder : file.parent_path()) {
    if (const Part part = part_in_name(folder); part != Part::kNone) found = part;
  }
  return found;
}

FolderName FolderName::of(const fs::path& folder) {
  const std::string whole = lower_case(folder.filename());
  const std::string_view name = whole;
  const auto with_part = [](std::string_view rest, Part part) {
    FolderName found = role_named(trimmed(rest, "_- "));
    if (found.role != kOther) found.part = part;
    return found;
  };
  FolderName found = role_named(name);
  for (int rank = 0; const auto& [word, part] : kPartWords) {
    if (name == word) return {kPart, part, rank};
    // As `train2017`, `val_set` and `Test data` are.
    constexpr std::array kFillers{"", "set", "data", "dataset"};
    if (name.starts_with(word) &&
        std::ranges::count(kFillers, trimmed(name.substr(word.size()), "_- 0123456789")) > 0)
      return {kPart, part, rank + static_cast<int>(kPartWords.size())};
    if (found.role == kOther && name.starts_with(word))
      found = with_part(name.substr(word.size()), part);
    if (found.role == kOther && name.ends_with(word))
      found = with_part(name.substr(0, name.size() - word.size()), part);
    ++rank;
  }
  if (found.role == kOther && (name.ends_with("tr") || name.ends_with("ts")))  // As nnU-Net has it.
    found = with_part(name.substr(0, name.size() - 2),
                      name.ends_with("tr") ? Part::kTrain : Part::kTest);
  return found;
}

bool speaks_of_labels(const std::string& name) {
  return std::ranges::any_of(words_in(name), [](const std::string& word) {
    constexpr std::array kRoots{"mask", "label", "annot", "manual", "truth", "segm"};
    return word == "gt" || word == "seg" || std::ranges::any_of(kRoots, [&](const char* root) {
             return word.find(root) != std::string::npos;
           });
  });
}

NamePattern::NamePattern(std::string before, std::string after)
    : before_(std::move(before)),
      after_(std::move(after)),
      folded_before_(folded(before_)),
      folded_after_(folded(after_)) {}

std::optional<std::string> NamePattern::key_of(const fs::path& name) const {
  const bool whole_path = (before_ + after_).find('/') != std::string::npos;
  const fs::path matched = whole_path ? name : name.filename();
  for (const std::string& text : {folded_stem(matched), folded(matched)}) {
    const int64_t length =
        std::ssize(text) - std::ssize(folded_before_) - std::ssize(folded_after_);
    if (length <= 0 || !text.starts_with(folded_before_) || !text.ends_with(folded_after_))
      continue;
    const std::string star = text.substr(folded_before_.size(), length);
    return whole_path ? star : (fs::path(folded(name.parent_path())) / star).string();
  }
  return std::nullopt;
}

NameRule NameRule::parse(const std::string& text) {
  const auto pattern = [](const std::string& side) {
    if (std::ranges::count(side, '*') != 1 || side.find(':') != std::string::npos)
      throw InputError(
          "expected IMAGE:MASK with one star in each, such as '*_training.tif:*_manual1.gif'");
    return NamePattern(side.substr(0, side.find('*')), side.substr(side.find('*') + 1));
  };
  const size_t colon = std::min(text.find(':'), text.size());
  return {pattern(text.substr(0, colon)), pattern(text.substr(std::min(colon + 1, text.size())))};
}

}  // namespace unet::data
