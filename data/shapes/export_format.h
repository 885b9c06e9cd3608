// What a reader of an annotation tool's files gets and gives. exports.cpp lists them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "data/discover/class_table.h"
#include "data/discover/files.h"
#include "data/shapes/annotation.h"

namespace unet::data {

/// The reading of one export, which may have many files.
struct ExportReading {
  std::filesystem::path image_folder;
  const Paths& images;  ///< All in and below that.
  std::string class_field;
  ClassTable& classes;

  std::vector<AnnotatedImage> found;

  /// Notes a warning that follows the first file's name, such as "has points, which are left out".
  void remark(const std::filesystem::path& file, const std::string& text) {
    ++remarks.try_emplace(text, file, 0).first->second.second;
  }
  std::map<std::string, std::pair<std::filesystem::path, int64_t>> remarks;
  /// The values of the properties that might hold the shapes' classes, as far as they are few.
  std::map<std::string, std::set<std::string>> unused_fields;
};

struct ExportFormat {
  enum Scope : uint8_t {
    kOneImage,  ///< A file is about the image that has its name.
    kListed,    ///< It lists its images, and its own name may say their part.
    kWhole,     ///< It describes the whole set, and the reader finds the images.
  };

  std::string_view name;
  Scope scope;
  /// Whether a JSON file with this key, inside so many objects and arrays, is of the format.
  bool (*owns_key)(const std::string& key, size_t depth);
  /// Whether another file is. Either may be null.
  bool (*owns_file)(const std::filesystem::path& file);
  /// Adds to `found`. It may throw InputError or Json::exception, without the file's name.
  void (*read)(const std::filesystem::path& file, ExportReading& reading);
};

extern const ExportFormat kCoco, kCvat, kGeoJson, kLabelMe, kVia, kYolo;

/// An image's size as an export gives it. Empty unless both sides make sense.
Extent stated_extent(double height, double width);

inline constexpr const char* kPointsLeftOut = "has points, which have no area and are left out";
inline constexpr const char* kBoxesDrawn = "has boxes with no outline, which are filled";
inline constexpr const char* kNoClassIgnored = "has shapes with no class, whose pixels are ignored";

}  // namespace unet::data
