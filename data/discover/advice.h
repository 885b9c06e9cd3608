// What to tell someone whose folder is in no known layout. An option is offered only after the
// files have been seen to pair by it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "data/dataset.h"

namespace unet::data {

/// What was found, what was looked for, and what would work.
std::string advise_on_masks(const DataOptions& options);

struct PairAdvice {
  std::string options;
  bool is_sure = false;  ///< Sizes or names show that they are pairs, and which are the inputs.
};

/// For images to be restored. Of several scales it prefers `scale`, and else the lowest.
std::optional<PairAdvice> advise_on_pairs(const std::filesystem::path& folder, int64_t scale);

}  // namespace unet::data
