#pragma once

#include <optional>
#include <span>
#include <vector>

#include "nn/objects/instance_links.h"

namespace unet {

/// From an image's decisions, some rows at a time from the top, to its objects. Pixels of one class
/// that share a side or a corner are one object, unless the model has learnt boundaries.
class ObjectFinder : Immovable {
 public:
  ObjectFinder(Extent extent, const DecisionRule& rule, int64_t classes);

  /// decisions: rows × W × layers.
  void add_rows(std::span<const Decision> decisions);
  /// One row of objects that are known already. Pixels join if they have the same `identities`,
  /// which are W × layers too.
  void add_row(std::span<const Decision> decisions, std::span<const uint32_t> identities);

  bool has_all_rows() const { return rows_ == map_.extent.h; }
  /// Once. Objects of fewer pixels become background.
  ObjectMap finish(int64_t min_area = 0);

 private:
  struct Layer {
    ComponentFinder components;
    std::vector<uint32_t> keys_above;
  };

  ObjectMap map_;
  std::vector<Layer> layers_;
  std::optional<InstanceLinker> instances_;
  int64_t rows_ = 0;
  std::vector<Decision> row_;
  std::vector<uint32_t> keys_;
  std::vector<uint8_t> links_;
};

}  // namespace unet
