#include "tools/report/pictures.h"

#include <algorithm>

#include "data/image/levels.h"

namespace unet::tools {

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
