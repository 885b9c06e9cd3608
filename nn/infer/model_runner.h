#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include "core/context.h"
#include "nn/infer/finite_check.h"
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

/// A trained model on one device, from levels to logits. It takes whatever memory that needs.
class ModelRunner {
 public:
  struct Options {
    /// Logits are the mean over an image's mirror images: left to right, and also top to bottom if
    /// the model was trained any way up.
    bool flips = false;
    const FoldedNetwork* shared_weights = nullptr;  ///< Without them, it is to be loaded.
  };

  ModelRunner(Context& context, const ModelInfo& info, const Options& options);

  void load(const SafetensorsReader& file) { model_.load(file); }
  /// See MemoryStrategy.
  void set_strip_rows(int64_t rows) { model_.network().set_memory_strategy({.strip_rows = rows}); }

  Context& context() const { return context_; }
  const ModelInfo& info() const { return model_.info(); }
  const Tensor& normalization() const { return normalization_; }
  const FiniteCheck& check() const { return check_; }

  // A restored image is normalised, and the model's scale times as large as its input.

  /// Of the frames' windows, each scaled to `size`.
  Tensor logits(std::span<const Frame> frames, Extent size) const;
  /// Of images that are normalised already. It adds them to check(), since a ReLU may hide NaN.
  Tensor logits(const Samples& images) const;

 private:
  Tensor pack(std::span<const Frame> frames, Extent size) const;
  Tensor forward(const Tensor& images) const;

  Context& context_;
  bool flips_;
  FoldedNetwork model_;
  Tensor normalization_;
  FiniteCheck check_;
};

}  // namespace unet
