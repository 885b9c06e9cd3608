#pragma once

#include <optional>
#include <vector>

#include "data/discover/files.h"
#include "data/discover/names.h"

namespace unet::data {

/// Which masks the names give to which images.
struct Pairing {
  std::vector<Paths> masks_of;  ///< For each image.
  Paths orphans;                ///< The masks of no image.
  int64_t owned = 0;            ///< The other masks.

  bool pairs_most() const { return owned > std::ssize(orphans); }
};

/// By the rule; or else a mask has its image's stem, perhaps with a usual ending such as `_mask`.
/// Under a rule, a mask that it does not describe is no orphan.
Pairing pair_names(const Paths& images, const Paths& masks,
                   const std::optional<NameRule>& rule = {});

/// Whether the stem ends in one of those.
bool has_mask_ending(const std::filesystem::path& name);

}  // namespace unet::data
