// Finds the rule by which a set's own names pair.
#pragma once

#include <optional>
#include <vector>

#include "data/discover/pairing.h"

namespace unet::data {

/// For images and masks in two folders: the beginnings and endings without which most names pair.
struct InferredRule {
  NameRule rule;
  /// It pairs most of the masks, and is unlikely to do so by chance. Otherwise it is only offered.
  bool is_sure = false;
};
std::optional<InferredRule> infer_rule(const Paths& images, const Paths& masks);

/// Whether a file is mostly flat areas. False if it cannot be read.
bool looks_like_mask(const std::filesystem::path& path);

/// The files of a folder that has masks among its images.
struct MixedFolder {
  Paths images;
  Paths masks;
  std::optional<NameRule> rule;  ///< Unless the masks have a usual ending.
};

/// Nothing if no file is another's mask. Throws InputError if there are several kinds of masks.
std::optional<MixedFolder> tell_masks_apart(const std::filesystem::path& folder,
                                            const Paths& files);
MixedFolder tell_masks_apart(const Paths& files, const NameRule& rule);

}  // namespace unet::data
