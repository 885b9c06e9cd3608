#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include "core/context.h"
#include "nn/infer/folded_network.h"
#include "nn/infer/transfer.h"
#include "nn/layers/parameter_store.h"
#include "nn/models/network.h"
#include "nn/weights/model_file.h"

namespace unet {

/// One image with the model's bands, as levels that go up to 255 in U8 and to 65535 in U16.
struct Frame {
  Samples levels;
  Rect window;  ///< What the network gets. Beyond the image, that is mirrored.
};

/// A trained model on one device.
class Predictor {
 public:
  struct Options {
    /// Logits are the mean over an image's mirror images: left to right, and also top to bottom if
    /// the model was trained any way up.
    bool flips = false;
    const FoldedNetwork* shared_weights =
        nullptr;  ///< Of the weights. Without one, they are to be loaded.
  };

  Predictor(Context& context, const ModelInfo& info, const Options& options);

  void load(const SafetensorsReader& file) { model_.load(file); }
  /// See MemoryStrategy.
  void set_strip_rows(int64_t rows) { model_.network().set_memory_strategy({.strip_rows = rows}); }

  Context& context() const { return context_; }
  const ModelInfo& info() const { return model_.info(); }
  const Tensor& normalization() const { return normalization_; }

  // A restored image is normalised, and the model's scale times as large as its input.

  /// Of the frames' windows, each scaled to `size`.
  Tensor logits(std::span<const Frame> frames, Extent size) const;
  /// Of images that are normalised already.
  Tensor logits(const Samples& images) const;

 private:
  Tensor pack(std::span<const Frame> frames) const;
  Tensor forward(const Tensor& images) const;

  Context& context_;
  bool flips_;
  FoldedNetwork model_;
  Tensor normalization_;
};

/// Whether a model gets images at their full resolution, in tiles of its size.
inline bool works_in_tiles(const ModelInfo& model) {
  return model.framing.mode == ResizeMode::kTile || model.task == Task::kRestore;
}

/// The images or tiles of that size which keep a device busy.
int64_t default_batch_size(Extent size, Backend backend);

/// That of its training, if the device has it.
inline Precision default_precision(const ModelInfo& model, const DeviceInfo& device) {
  return supports(device, model.precision) ? model.precision : Precision::kFp32;
}

/// How a whole image is shown to a model that does not take tiles. One that was trained to
/// segment crops gets all of it, at the scale of those.
Framing whole_framing(const ModelInfo& model, Extent image);

}  // namespace unet
