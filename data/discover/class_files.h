// A black and white mask for each class, or for each object.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/discover/pairing.h"
#include "data/image/drawn_mask.h"

namespace unet::data {

/// Its `masks_of` may have several for an image: one for each class that it has.
struct ClassPairing {
  Pairing pairing;
  std::map<std::filesystem::path, std::string> class_of;  ///< By the mask.
};

/// `X_CLASS` for some name in the codes, or else `CLASS/X`. Nothing unless most masks are such.
std::optional<ClassPairing> pair_class_files(const Paths& images, const Paths& masks,
                                             const std::vector<std::string>& codes,
                                             const std::optional<NameRule>& rule);

/// Whether the file could be such a mask.
bool is_black_and_white(const std::filesystem::path& path);

/// `X/ANY` or `X_ANY`; or any names at all, beside a single image. Nothing unless most are such.
std::optional<Pairing> pair_object_files(const Paths& images, const Paths& masks);

struct ClassFile {
  int class_id = 0;
  ItemFile file;
};

/// Where they overlap, the smaller lies on top.
std::shared_ptr<DrawnMask> mask_of_class_files(std::shared_ptr<const ClassTable> classes,
                                               std::vector<ClassFile> files);

}  // namespace unet::data
