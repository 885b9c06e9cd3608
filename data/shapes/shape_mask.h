#pragma once

#include <memory>

#include "data/image/drawn_mask.h"
#include "data/shapes/annotation.h"

namespace unet::data {

/// Drawing it holds the edges of only those shapes that the row passes through.
std::shared_ptr<DrawnMask> mask_of_shapes(std::shared_ptr<const ClassTable> classes,
                                          AnnotatedImage labels, double line_width);

}  // namespace unet::data
