#pragma once

#include <cstdint>
#include <vector>
#include "data/image/raster.h"

namespace unet::data {

/// The tags of the same ground in `scale` times as many pixels each way. Rational polynomial
/// coefficients are dropped unless that is 1.
std::vector<GeoTag> enlarged(std::vector<GeoTag> tags, int64_t scale);

}  // namespace unet::data
