#pragma once

#include <memory>
#include <vector>

#include "data/image/drawn_mask.h"

namespace unet::data {

/// Of a file in which each object has a value or a colour of its own, and the background is 0 or
/// black. They are of the table's unnamed class. Pixels with an `ignored` value do not count.
std::shared_ptr<DrawnMask> mask_of_numbers(std::shared_ptr<const ClassTable> classes, ItemFile file,
                                           std::vector<int> ignored);

}  // namespace unet::data
