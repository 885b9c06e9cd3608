#pragma once

#include "core/image/framing.h"
#include "data/image/raster.h"

namespace unet::data {

/// From the rows of draw_objects() to labels, in which the rim of every object is of the class
/// `boundary`. The rim is equally wide all round once the image has the network's size. The image's
/// edge makes none.
Rows with_boundaries(Rows objects, const Framing& framing, uint8_t background, uint8_t boundary);

}  // namespace unet::data
