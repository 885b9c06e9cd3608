#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "core/notice.h"
#include "data/classes.h"
#include "data/layout.h"

namespace unet::data {

struct DataOptions {
  std::filesystem::path root;  ///< Or the two folders that follow.
  std::filesystem::path images, targets;
  std::filesystem::path valid_images, valid_targets;
  double valid_share = 0.2;  ///< Used if there is no fixed validation set.
  std::filesystem::path codes;
  std::vector<std::string> ignore;
};

struct Dataset {
  std::vector<Item> train;
  std::vector<Item> valid;
  std::vector<std::string> codes;

  // Known, like the items' extents, once the files have been inspected.
  Labelling labelling;
  std::vector<int64_t> class_pixels;  ///< Over both parts.

  /// The size of the median training image, shrunk if need be to about `most_pixels`.
  Extent typical_extent(int64_t most_pixels) const;
};

/// What decoding every file shows. One rank finds it out, and tells the others.
struct Inspection {
  std::vector<std::array<Extent, 2>> extents;  ///< Of each image and mask, training items first.
  ValueCensus census;

  std::string serialize() const;
  static Inspection parse(const std::string& bytes);
};

// These work on `threads` threads, and throw InputError for the first bad file in the items' order.

/// Finds, pairs and splits the files, and takes their checksums. The split depends on the seed and
/// the number of items alone.
Dataset find_dataset(const DataOptions& options, uint64_t seed, int threads, const Notice& warn);

Inspection inspect_files(const Dataset& dataset, int threads, const Notice& warn);

/// Fills in the extents and the classes.
void apply_inspection(Dataset& dataset, const Inspection& inspection, const DataOptions& options,
                      const Notice& warn);

/// All three.
Dataset scan_dataset(const DataOptions& options, uint64_t seed, int threads, const Notice& warn);

}  // namespace unet::data
