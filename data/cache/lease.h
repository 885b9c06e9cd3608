#pragma once

#include <filesystem>
#include <string>
#include <unordered_set>

#include "core/immovable.h"

namespace unet::data {

/// Tells the other users of a cache's folder which entries this one still needs. It is a list in a
/// locked file, so it ends with the process, and the next user takes the file over. Nothing here
/// fails: where there can be no lease, entries may be evicted.
class Lease : Immovable {
 public:
  explicit Lease(const std::filesystem::path& folder);
  ~Lease();

  void add(const std::string& name) const;

  /// The names in all leases that are held now.
  static std::unordered_set<std::string> names_in(const std::filesystem::path& folder);

 private:
  int file_ = -1;
};

}  // namespace unet::data
