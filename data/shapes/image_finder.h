#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "data/discover/files.h"
#include "data/discover/names.h"

namespace unet::data {

/// Finds the images that an export means by names from another machine.
class ImageFinder {
 public:
  /// `images` are paths from one folder, and must outlive it.
  explicit ImageFinder(const Paths& images);

  /// The indices of those that fit best: by the most of the name's last parts, then by lying in
  /// that `part`, and then by lying nearest to the folder `near`. The extension may differ, or be
  /// absent.
  std::vector<size_t> find(std::string name, Part part, const std::filesystem::path& near) const;

 private:
  const Paths& images_;
  std::unordered_map<std::string, std::vector<size_t>> by_name_, by_stem_;  // Of each ending.
};

}  // namespace unet::data
