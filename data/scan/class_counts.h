#pragma once

#include <span>
#include "core/notice.h"
#include "data/dataset.h"
#include "data/scan/classes.h"

namespace unet::data {

// Each fills in what the scan says of the classes' sizes, and warns of what bodes ill.

/// `masks` has one for each item.
void count_pixels(Dataset& dataset, std::span<const ScannedMask> masks, const Notice& warn);

/// Where a whole image has one class. It also names the classes.
void count_images(Dataset& dataset, const Notice& warn);

}  // namespace unet::data
