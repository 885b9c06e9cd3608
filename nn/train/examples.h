#pragma once

#include "nn/train/trainer.h"

namespace unet {

/// Adds to each validation the worst and the best predictions, to be looked at.
class ExampleMaker {
 public:
  explicit ExampleMaker(Trainer& trainer) : trainer_(trainer) {}

  /// Each example takes a forward pass, so after very short epochs but the `last`, it repeats the
  /// earlier ones. Where ranks divide the images, it is collective.
  ValidationReport report(Validation validation, int64_t epoch, bool last);

 private:
  Trainer& trainer_;
  ValidationReport latest_;
};

}  // namespace unet
