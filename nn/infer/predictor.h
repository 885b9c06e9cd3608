#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "nn/layers/parameter_store.h"
#include "nn/models/unet.h"
#include "nn/weights/model_file.h"

namespace unet {

/// A trained model on one device.
class Predictor {
 public:
  struct Result {
    std::vector<uint8_t> labels;  ///< H × W, at the image's own size.
    std::vector<float> logits;    ///< C × H × W, at the network's size; only if asked for.
  };

  Predictor(Context& context, const SafetensorsReader& file);

  const ModelInfo& info() const { return info_; }

  /// pixels: H × W × bands. The logits are enlarged to the image's size before the classes are
  /// chosen.
  Result predict(std::span<const uint8_t> pixels, Extent extent, bool keep_logits) const;

 private:
  Tensor network_input(std::span<const uint8_t> pixels, Extent extent) const;

  Context& context_;
  ModelInfo info_;
  UNet model_;
  ParameterStore store_;
  Tensor normalization_;
};

}  // namespace unet
