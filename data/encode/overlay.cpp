#include "data/encode/overlay.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "data/encode/png.h"
#include "data/image/levels.h"

namespace unet::data {

void tint(std::span<const uint8_t> labels, std::span<std::byte> rgb) {
  static const std::vector<Colour> colours = class_palette();
  for (size_t i = 0; i < rgb.size(); ++i) {
    if (labels[i / 3] == 0) continue;
    // The palette is dark, so its colours count twice.
    const int colour = std::min(2 * colours[labels[i / 3]][i % 3], 255);
    rgb[i] = static_cast<std::byte>((std::to_integer<int>(rgb[i]) + colour) / 2);
  }
}

Raster overlay_of(Raster picture, std::span<const uint8_t> labels) {
  Raster rgb = Raster::read(*to_levels(rows_of(std::move(picture)), {}, {}));
  tint(labels, rgb.pixels);
  return rgb;
}

}  // namespace unet::data
