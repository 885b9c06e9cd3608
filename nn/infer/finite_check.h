#pragma once

#include "core/error.h"
#include "core/tensor.h"

namespace unet {

/// A prediction has values that are infinite or NaN.
class NotFinite : public InputError {
 public:
  using InputError::InputError;
};

/// Notes on the device whether tensors are finite, so that the host can ask when it likes.
class FiniteCheck {
 public:
  explicit FiniteCheck(Context& context);

  void add(const Tensor& values) const;
  /// Waits for the device. Throws NotFinite unless all that were added since the last call are.
  void require() const;

 private:
  Tensor counts_;
};

}  // namespace unet
