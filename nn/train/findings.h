#pragma once

#include <string>
#include <vector>
#include "data/raster.h"
#include "nn/metrics/confusion.h"

namespace unet {

/// A validation image to look at, as the network saw it but small.
struct Example {
  std::string name;
  double loss = 0;
  data::Raster image;  ///< RGB.
  data::Raster truth;  ///< Labels.
  data::Raster prediction;
};

/// What a validation shows besides its scores.
struct Findings {
  ConfusionMatrix confusion;
  std::vector<Example> worst;  ///< Each from its extreme inwards.
  std::vector<Example> best;
};

}  // namespace unet
