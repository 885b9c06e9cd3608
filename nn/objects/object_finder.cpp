#include "nn/objects/object_finder.h"

#include <utility>

namespace unet {

ObjectFinder::ObjectFinder(Extent extent, const DecisionRule& rule, int64_t classes)
    : map_{extent, rule}, row_(extent.w), links_(extent.w) {
  for (int64_t layer = 0; layer < rule.layers(classes); ++layer)
    layers_.push_back({ComponentFinder(extent.w)});
  if (rule.decode == Decode::kArgmaxWithBoundary) instances_.emplace(extent, layers_[0].components);
}

void ObjectFinder::add_rows(std::span<const Decision> decisions) {
  const size_t pitch = row_.size() * layers_.size();
  for (size_t start = 0; start < decisions.size(); start += pitch) {
    if (!instances_) {
      add_row(decisions.subspan(start, pitch), {});
      continue;
    }
    instances_->add_row(decisions.subspan(start, pitch));
    ++rows_;
  }
}

void ObjectFinder::add_row(std::span<const Decision> decisions,
                           std::span<const uint32_t> identities) {
  const size_t count = layers_.size();
  for (size_t index = 0; index < count; ++index) {
    keys_.resize(row_.size());
    for (size_t x = 0, i = index; x < row_.size(); ++x, i += count) {
      row_[x] = decisions[i];
      const uint32_t key = identities.empty() ? row_[x].label : identities[i];
      keys_[x] = row_[x].is_object() ? key : UINT32_MAX;
    }
    Layer& layer = layers_[index];
    link_equal_keys(layer.keys_above, keys_, links_);
    layer.components.add_row(row_, links_);
    std::swap(layer.keys_above, keys_);
  }
  ++rows_;
}

ObjectMap ObjectFinder::finish(int64_t min_area) {
  for (Layer& layer : layers_) layer.components.finish(min_area, map_);
  return std::move(map_);
}

}  // namespace unet
