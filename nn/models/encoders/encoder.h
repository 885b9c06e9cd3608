#pragma once

#include <vector>

#include "nn/layers/module.h"

namespace unet {

/// One of an encoder's maps, as in timm.
struct FeatureInfo {
  int64_t channels;
  int64_t stride;  ///< The input's pixels to one of its own, along a side.
};

/// A backbone without its head: a chain of stages, each of which gives a smaller map. Its first
/// parameter is the filter that reads the images' bands, and all are in the groups before the
/// decoder's.
class Encoder : public Module {
 public:
  /// One for each stage, from the largest map to the smallest.
  virtual std::vector<FeatureInfo> features() const = 0;
  /// From the map of the stage before, or from the images.
  virtual Tensor stage(int index, Tensor x) const = 0;
  /// The keys that the hub's files have for its parameters. By default those are its own.
  virtual KeyMap hub_names() const;
  /// Those that smp has after `encoder.`. By default it wraps timm's model.
  virtual KeyMap smp_names() const;
  /// The shortest side of an image that leaves every map a pixel.
  virtual int64_t min_side() const { return 1; }

  /// Its features, for a U-Net. Throws unless every stage after the first halves the resolution.
  std::vector<FeatureInfo> halving_features() const;

  /// Every stage's map. If they are `recomputed`, the backward pass keeps nothing else.
  std::vector<Tensor> forward(const Tensor& images, bool recomputed = false) const;
};

}  // namespace unet
