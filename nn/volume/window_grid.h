#pragma once

#include <array>
#include <vector>

#include "core/volume/volume.h"

namespace unet {

/// nnU-Net's sliding windows over a volume, which is padded evenly if it is smaller than a patch.
/// Positions are in the padded volume.
struct WindowGrid {
  Index3 patch{};
  Index3 size{};     ///< With the padding.
  Index3 padding{};  ///< Before the volume.
  /// Along each axis, where windows start: from end to end, and at most half a patch apart.
  std::array<std::vector<int64_t>, 3> starts;

  WindowGrid(const Index3& volume, const Index3& patch);

  /// A window is its index along each axis. These are those that touch the rows, slowest axis
  /// first.
  std::vector<Index3> windows_in(Interval rows) const;
  Index3 corner(const Index3& window) const;

  /// The Gaussian is a product of one for each axis, and so is its sum over the windows. This has
  /// each window's share of each voxel, for one axis after the other.
  std::vector<float> weights() const;
  /// Where in those a window's are.
  Index3 weights_of(const Index3& window) const;
};

}  // namespace unet
