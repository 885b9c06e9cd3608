#pragma once

#include <span>
#include <vector>

#include "kernels/volume/preprocess.h"
#include "nn/infer/finite_check.h"
#include "nn/models/network.h"
#include "nn/volume/window_grid.h"

namespace unet {

/// A network on one device, from windows of a scan to their logits.
class WindowRunner {
 public:
  /// Logits are the mean over all mirrorings along those axes.
  WindowRunner(Context& context, const Network& network, const std::array<bool, 3>& mirror_axes);

  Context& context() const { return context_; }

  /// One for each window, in a volume_shape(). They are added to check().
  Tensor logits(const PreparedScan& scan, const WindowGrid& grid, std::span<const Index3> windows);
  const FiniteCheck& check() const { return check_; }

 private:
  Tensor upload(const PreparedScan& scan, const WindowGrid& grid, std::span<const Index3> windows);

  Context& context_;
  const Network& network_;
  std::vector<std::array<bool, 3>> mirrorings_;
  FiniteCheck check_;
  std::vector<float> planes_;
};

}  // namespace unet
