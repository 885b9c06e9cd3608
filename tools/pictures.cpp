#include "tools/pictures.h"

#include <algorithm>
#include <vector>
#include "data/encode/png.h"

namespace unet::tools {
namespace {

const std::vector<data::Colour>& palette() {
  static const std::vector<data::Colour> colours = data::class_palette();
  return colours;
}

}  // namespace

void tint(std::span<const uint8_t> labels, std::span<std::byte> rgb) {
  const std::vector<data::Colour>& colours = palette();
  for (size_t i = 0; i < rgb.size(); ++i) {
    if (labels[i / 3] == 0) continue;
    // The palette is dark, so its colours count twice.
    const int colour = std::min(2 * colours[labels[i / 3]][i % 3], 255);
    rgb[i] = static_cast<std::byte>((std::to_integer<int>(rgb[i]) + colour) / 2);
  }
}

data::Raster in_colour(data::Raster labels) {
  labels.info.palette = palette();
  return labels;
}

data::Raster side_by_side(const Example& example) {
  const Extent one = example.image.info.extent;
  data::Raster all{{.extent = {one.h, 3 * one.w}, .bands = 3}};
  for (int64_t y = 0; y < one.h; ++y) {
    std::byte* to = std::copy_n(example.image.row(y), 3 * one.w, all.row(y));
    for (const data::Raster* labels : {&example.truth, &example.prediction}) {
      for (const uint8_t label : labels->samples<uint8_t>().subspan(y * one.w, one.w))
        to = std::ranges::copy(std::as_bytes(std::span(palette()[label])), to).out;
    }
  }
  return all;
}

}  // namespace unet::tools
