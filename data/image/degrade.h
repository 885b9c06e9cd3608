#pragma once

#include "core/image/task.h"
#include "core/random.h"
#include "data/image/raster.h"

namespace unet::data {

/// An input for a good image, whose sides are multiples of `scale`: reduced by the bicubic filter,
/// and then blurred, made noisy and compressed, as far as asked, by amounts that `item_seed`
/// decides. JPEG needs 8-bit levels of one band or three.
Raster degrade(Rows levels, int64_t scale, const SetOf<Degradation>& steps,
               const Random& item_seed);

}  // namespace unet::data
