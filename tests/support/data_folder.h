#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include "data/dataset.h"
#include "data/image/raster.h"
#include "tests/support/files.h"
#include "tests/support/images.h"

namespace unet::test {

/// A data set that a test writes, with a cache of its own.
class DataFolder {
 public:
  /// A flat grey PNG.
  void put(const std::filesystem::path& name, uint8_t level = 0, Extent size = {4, 6}) const;
  /// The same, as an image and as its mask.
  void put_item(const std::string& name, uint8_t level = 0, Extent size = {4, 6}) const;
  void put_png(const std::filesystem::path& name, Extent size, int bands,
               const SampleAt& sample) const;

  /// With no random split, unless `options` has a share that is not the default.
  data::Dataset scan(data::DataOptions options = {}, uint64_t seed = 0);
  /// All causes, a line each.
  std::string refusal(const data::DataOptions& options = {});

  /// An item as the network gets it, before it is normalised.
  struct Seen {
    std::vector<float> levels;  ///< H × W × bands, from 0 to 255.
    std::vector<uint8_t> labels;
  };
  static Seen seen(const data::Dataset& dataset, int64_t item);
  static std::vector<std::string> names(const std::vector<data::Item>& items);

  TempFolder folder;
  TempFolder cache;
  std::string warnings;
};

}  // namespace unet::test
