// What the names of files and folders say.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace unet::data {

/// Without what people do not take for a difference between names.
std::string folded(const std::string& name);
/// The same, of a path without its extension.
std::string folded_stem(std::filesystem::path path);

enum class Part : uint8_t { kNone, kTrain, kValid, kTest };

/// Of a name that has such a word, as `val` and `instances_train2017.json` do.
Part part_in_name(const std::string& name);
/// The last that one of a path's folders names.
Part part_in_folders(const std::filesystem::path& file);

/// A folder's name, such as `images`, `val`, `train_masks` or `labelsTr`.
struct FolderName {
  enum Role : uint8_t { kOther, kImages, kMasks, kPart };

  Role role = kOther;
  Part part = Part::kNone;
  int rank = 0;  ///< Of several names for one role, the lowest is the surest.

  static FolderName of(const std::filesystem::path& folder);
};

/// Whether it has a word such as `mask`, `label`, `manual` or `gt`.
bool speaks_of_labels(const std::string& name);

/// A name with a star in it.
class NamePattern {
 public:
  NamePattern(std::string before, std::string after);

  /// What the star stands for, folded, after the file's folders. The extension need not be in the
  /// pattern. One with folders in it is for the whole path.
  std::optional<std::string> key_of(const std::filesystem::path& name) const;

  const std::string& before() const { return before_; }
  const std::string& after() const { return after_; }
  std::string text() const { return before_ + '*' + after_; }

 private:
  std::string before_, after_;
  std::string folded_before_, folded_after_;
};

/// An image and a mask pair if their stars stand for the same.
struct NameRule {
  NamePattern image;
  NamePattern mask;

  /// IMAGE:MASK, as `--pair` takes it. Throws InputError with what it expected.
  static NameRule parse(const std::string& text);
  std::string text() const { return image.text() + ':' + mask.text(); }
  bool has_folders() const { return text().find('/') != std::string::npos; }
};

}  // namespace unet::data
