#pragma once

#include <cstdint>

#include "core/named.h"
#include "core/random.h"
#include "kernels/packed_item.h"

namespace unet::data {

enum class AugmentationKind : uint8_t { kFlip, kDihedral, kRotate, kZoom, kWarp, kLighting };
}  // namespace unet::data

template <>
inline constexpr std::array unet::kNames<unet::data::AugmentationKind>{
    "flip", "dihedral", "rotate", "zoom", "warp", "lighting"};

namespace unet::data {

/// The kinds of augmentation that training images get.
using AugmentationSet = SetOf<AugmentationKind>;

/// One image's augmentation, as drawn.
struct AugmentationDraw {
  bool flip_x = false;
  bool flip_y = false;
  bool transpose = false;
  double degrees = 0;
  double zoom = 1;
  double zoom_x = 0;  ///< Where the zoomed window lies, from −1 to 1.
  double zoom_y = 0;
  double warp_a =
      0;  ///< The corner (x, y), each ±1, samples from (x · (1 − y · b), y · (1 − x · a)).
  double warp_b = 0;
  double brightness = 0.5;
  double contrast = 1;

  /// With fastai's chances and ranges.
  static AugmentationDraw of(const AugmentationSet& augmentations, const Random& random);

  /// All in one, for an image of this size, in fastai's order.
  kernels::Augmentation compose(Extent size) const;
};

}  // namespace unet::data
