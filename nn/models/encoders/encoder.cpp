#include "nn/models/encoders/encoder.h"

#include "core/error.h"
#include "core/recompute.h"

namespace unet {

KeyMap Encoder::hub_names() const {
  KeyMap names;
  for (const auto& [name, parameter] : parameters()) names.emplace(name, name);
  return names;
}

KeyMap Encoder::smp_names() const {
  KeyMap names = hub_names();
  for (auto& [own, theirs] : names) theirs.insert(0, "model.");
  return names;
}

std::vector<FeatureInfo> Encoder::halving_features() const {
  std::vector<FeatureInfo> all = features();
  for (size_t i = 1; i < all.size(); ++i) {
    if (all[i].stride != 2 * all[i - 1].stride)
      throw Error(
          "a U-Net needs each map at half of the last one's resolution, not 1/{} after 1/{}",
          all[i].stride, all[i - 1].stride);
  }
  return all;
}

std::vector<Tensor> Encoder::forward(const Tensor& images, bool recomputed) const {
  std::vector<Tensor> maps(features().size());
  for (int index = 0; index < std::ssize(maps); ++index) {
    const auto run = [this, index](const Tensor& x) { return stage(index, x); };
    maps[index] = recomputed_if(recomputed, run, index == 0 ? images : maps[index - 1]);
  }
  return maps;
}

}  // namespace unet
