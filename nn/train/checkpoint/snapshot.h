#pragma once

#include <vector>

#include "core/pinned_buffer.h"
#include "nn/optim/stepper.h"
#include "nn/weights/state.h"

namespace unet {

// The flat buffers that hold all of a model, and all else that a checkpoint has.
std::vector<Tensor> weight_tensors(const Stepper& stepper);
std::vector<Tensor> optimizer_tensors(const Stepper& stepper);

/// A copy of some tensors in pinned host memory, which any thread can read while training goes on.
class Snapshot : Immovable {
 public:
  static int64_t bytes_of(const std::vector<Tensor>& tensors);

  explicit Snapshot(std::vector<Tensor> tensors);

  /// One copy for each tensor. Waits for the device.
  void take();
  /// Gives any part of those tensors as it was then. It refers to this.
  ReadStored reader() const;

 private:
  std::vector<Tensor> tensors_;
  PinnedBuffer copy_;
};

}  // namespace unet
