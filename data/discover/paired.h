#pragma once

#include "core/notice.h"
#include "data/dataset.h"

namespace unet::data {

/// Whether the options name a set that has targets in image files of their own.
bool has_pairs(const DataOptions& options);

/// If so, it fills in `train`, and `valid` if that has a folder. The codes must be there already.
bool find_pairs(const DataOptions& options, Dataset& dataset, const Notice& warn);

}  // namespace unet::data
