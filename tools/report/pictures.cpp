#include "tools/report/pictures.h"

#include <algorithm>
#include <vector>
#include "data/encode/png.h"
#include "data/image/levels.h"

namespace unet::tools {

void tint(std::span<const uint8_t> labels, std::span<std::byte> rgb) {
  static const std::vector<data::Colour> colours = data::class_palette();
  for (size_t i = 0; i < rgb.size(); ++i) {
    if (labels[i / 3] == 0) continue;
    // The palette is dark, so its colours count twice.
    const int colour = std::min(2 * colours[labels[i / 3]][i % 3], 255);
    rgb[i] = static_cast<std::byte>((std::to_integer<int>(rgb[i]) + colour) / 2);
  }
}

data::Raster side_by_side(const Example& example) {
  const Extent one = example.pictures[0].info.extent;
  data::Raster all{{.extent = {one.h, std::ssize(example.pictures) * one.w}, .bands = 3}};
  for (int64_t i = 0; i < std::ssize(example.pictures); ++i) {
    const data::Rows rgb = data::to_levels(data::rows_of(example.pictures[i]), {}, {});
    for (int64_t y = 0; y < one.h; ++y)
      std::copy_n(rgb->next_row(), 3 * one.w, all.row(y) + 3 * one.w * i);
  }
  return all;
}

}  // namespace unet::tools
