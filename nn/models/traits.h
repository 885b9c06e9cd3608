#pragma once

#include <string>

#include "core/tensor.h"
#include "kernels/resize_nearest.h"
#include "nn/models/memory_strategy.h"

namespace unet {

class Encoder;

/// A network in two parts: a body that ends at half of the resolution or below, and a tail of
/// full-resolution layers, which can be run on a strip of rows at a time. See StreamedTail.
class Streamable {
 public:
  virtual Tensor body(const Tensor& images) const = 0;
  /// Of some rows of the body's map, and of the images.
  virtual Tensor tail(Tensor features, const Tensor& images,
                      const kernels::NearestRows& rows) const = 0;

  /// The rows above and below its own that a row of the tail's output depends on.
  virtual int64_t tail_reach() const = 0;
  virtual int64_t out_channels() const = 0;
  /// False where the tail needs the statistics of the whole batch.
  virtual bool streams_in(Mode mode) const = 0;

 protected:
  ~Streamable() = default;
};

/// What a network lets the planner, the trainer and the readers of weights do with it.
struct ModelTraits {
  SetOf<Recomputed> recomputable;  ///< The parts that it runs through Network::recomputable().
  /// Its passes queue the same work for every batch of one shape, and never wait for the device, so
  /// a step can be a CUDA graph.
  bool capturable = false;
  /// Where ranks divide an image, each one's rows start at a multiple of this, so that the smallest
  /// map divides as the image does. 0: it needs whole images.
  int64_t row_unit = 32;
  int64_t min_batch = 1;  ///< The fewest images that a training pass can take.
  int64_t min_side = 1;   ///< Of an image, and of the last rank's rows.

  const Streamable* tail = nullptr;
  const Encoder* encoder = nullptr;
  std::string head_prefix;  ///< Of the names in the layer that depends on the number of classes.
  std::string family = "network";  ///< For summaries.
};

}  // namespace unet
