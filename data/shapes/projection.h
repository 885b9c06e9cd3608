#pragma once

#include <filesystem>
#include <span>

#include "data/image/georeference.h"
#include "data/shapes/annotation.h"

namespace unet::data {

/// From the units of an image's annotations to its pixels. Failures are InputErrors.
class Projection {
 public:
  Projection(const AnnotatedImage& labels, const std::filesystem::path& path,
             const RasterInfo& image);

  /// x and y in turn.
  void to_pixels(std::span<double> points) const;
  /// All of it, but between two maps. For pixels and shares it only scales.
  const Affine& last_step() const { return to_pixels_; }

 private:
  const AnnotatedImage& labels_;
  int from_epsg_ = 0;
  int to_epsg_ = 0;
  Affine to_pixels_;
};

}  // namespace unet::data
