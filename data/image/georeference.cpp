#include "data/image/georeference.h"

#include <cstring>

namespace unet::data {

std::vector<GeoTag> enlarged(std::vector<GeoTag> tags, int64_t scale) {
  constexpr uint32_t kPixelScale = 33550;
  constexpr uint32_t kTiePoints = 33922;
  constexpr uint32_t kTransformation = 34264;
  constexpr uint32_t kPolynomials = 50844;
  if (scale == 1) return tags;
  std::erase_if(tags, [](const GeoTag& geo) { return geo.tag == kPolynomials; });
  for (GeoTag& geo : tags) {
    if (geo.tag != kPixelScale && geo.tag != kTiePoints && geo.tag != kTransformation) continue;
    // Each is rows of doubles, whose first two are about a pixel's column and row.
    const size_t row = geo.tag == kPixelScale ? 3 : geo.tag == kTiePoints ? 6 : 4;
    std::vector<double> values(geo.count);
    std::memcpy(values.data(), geo.bytes.data(), geo.bytes.size());
    for (size_t i = 0; i < values.size(); ++i) {
      if (i % row >= 2) continue;
      values[i] = geo.tag == kTiePoints ? values[i] * static_cast<double>(scale)
                                        : values[i] / static_cast<double>(scale);
    }
    std::memcpy(geo.bytes.data(), values.data(), geo.bytes.size());
  }
  return tags;
}

}  // namespace unet::data
