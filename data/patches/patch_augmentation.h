// nnU-Net's augmentations: what is drawn for a patch. kernels/volume/patches.h applies them.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/named.h"
#include "core/random.h"
#include "core/volume/plans.h"

namespace unet::data {

enum class PatchAugmentation : uint8_t {
  kRotate,
  kZoom,
  kNoise,
  kBlur,
  kBrightness,
  kContrast,
  kLowResolution,
  kGamma,
  kFlip
};

}  // namespace unet::data

template <>
inline constexpr std::array unet::kNames<unet::data::PatchAugmentation>{
    "rotate", "zoom", "noise", "blur", "brightness", "contrast", "lowres", "gamma", "flip"};

namespace unet::data {

using PatchAugmentations = SetOf<PatchAugmentation>;

/// The size of the crop that a patch is warped out of. Like nnU-Net's, it is a little too small for
/// the strongest warps, whose corners are then empty. Without warps it is the patch's.
Index3 crop_size(const VolumePlans& plans, const PatchAugmentations& augmentations);

/// One patch's augmentation, as drawn. The defaults change nothing.
struct PatchDraw {
  struct Channel {
    std::array<double, 3> blur{};  ///< The Gaussian's sigma along each axis, in voxels.
    double brightness = 1;
    double contrast = 1;
    std::array<double, 3> resolution{1, 1, 1};  ///< The share of the voxels that each axis keeps.
    double inverted_gamma = 1;                  ///< Of the negated image.
    double gamma = 1;
  };

  std::array<double, 3> degrees{};  ///< About each axis.
  double zoom = 1;                  ///< Larger shrinks objects.
  double noise = 0;                 ///< Its deviation.
  uint64_t noise_seed = 0;
  std::vector<Channel> channels;
  std::array<bool, 3> flips{};
  /// Channels that were normalised within the nonzero region end as 0 outside it again.
  bool masks = false;

  /// With nnU-Net's chances and ranges. Only the plans' `mirror_axes` are flipped.
  static PatchDraw of(const VolumePlans& plans, const PatchAugmentations& augmentations,
                      const Random& random);

  bool warps() const { return zoom != 1 || degrees != std::array<double, 3>{}; }
  /// From a voxel's place about the patch's centre to its source's. It includes the flips: the
  /// steps between the two treat both ends of an axis alike.
  std::array<std::array<double, 3>, 3> warp(const VolumePlans& plans) const;
};

}  // namespace unet::data
