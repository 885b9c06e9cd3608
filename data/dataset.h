#pragma once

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

/// Files that have all been decoded once and found sound.
struct Dataset {
  std::vector<Item> train;
  std::vector<Item> valid;
  Labelling labelling;
  std::vector<int64_t> class_pixels;  ///< Over both parts.

  /// The size of the median training image, shrunk if need be to about `most_pixels`.
  Extent typical_extent(int64_t most_pixels) const;
};

/// Finds, pairs, splits and checks the files, on `threads` threads. The split depends on the seed
/// and the number of items alone. Throws InputError for the first bad file in their order.
Dataset scan_dataset(const DataOptions& options, uint64_t seed, int threads, const Notice& warn);

}  // namespace unet::data
