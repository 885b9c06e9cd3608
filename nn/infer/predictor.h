#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include "core/context.h"
#include "nn/layers/parameter_store.h"
#include "nn/models/network.h"
#include "nn/weights/model_file.h"

namespace unet {

/// An image in host memory, with the model's bands.
struct Frame {
  const std::byte* levels = nullptr;
  Extent extent;
  int64_t row_bytes = 0;  ///< From one row to the next.
  bool wide = false;      ///< Levels go up to 65535 in two bytes, and not up to 255 in one.
  Rect window;            ///< What the network gets. Beyond the image, that is mirrored.
};

/// A trained model on one device.
class Predictor {
 public:
  /// With `flips`, logits are the mean over an image's mirror images: left to right, and also top
  /// to bottom if the model was trained any way up.
  Predictor(Context& context, const SafetensorsReader& file, bool flips = false);
  /// With weights of zero, as for a plan device.
  Predictor(Context& context, ModelInfo info, bool flips);

  /// See Savings.
  void set_strip_rows(int64_t rows) { model_->set_savings({.strip_rows = rows}); }

  Context& context() const { return context_; }
  const ModelInfo& info() const { return info_; }

  /// Of the frames' windows, each scaled to `size`. A restored image is normalised, and the model's
  /// scale times that size.
  Tensor logits(std::span<const Frame> frames, Extent size) const;

 private:
  Tensor network_input(std::span<const Frame> frames, Extent size) const;
  Tensor mean_over_flips(const Tensor& images) const;

  Context& context_;
  ModelInfo info_;
  bool flips_;
  std::unique_ptr<Network> model_;
  ParameterStore store_;
  Tensor normalization_;
};

/// How a whole image is shown to a model that does not take tiles. One that was trained to
/// segment crops gets all of it, at the scale of those.
Framing whole_framing(const ModelInfo& model, Extent image);

}  // namespace unet
