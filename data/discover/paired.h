#pragma once

#include "core/notice.h"
#include "data/dataset.h"

namespace unet::data {

/// Whether the options name a set that has targets in files of their own.
bool has_pairs(const DataOptions& options);

/// Fills in `train`, and `valid` if that has a folder.
void find_pairs(const DataOptions& options, Dataset& dataset, const Notice& warn);

}  // namespace unet::data
