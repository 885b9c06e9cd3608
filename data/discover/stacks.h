#pragma once

#include "data/dataset.h"

namespace unet::data {

/// Settles what the pages of each item's TIFFs are. Beside a target of as many slices, each slice
/// becomes an item; beside a flat one, the pages are bands. Any other count is a fault.
void split_stacks(Dataset& dataset);

}  // namespace unet::data
