#pragma once

#include "core/notice.h"
#include "data/dataset.h"

namespace unet::data {

/// Whether the options name an annotation tool's export. If so, it fills in `train`, `valid` if the
/// export has that part, and the codes, which may be there already.
bool find_shapes(const DataOptions& options, Dataset& dataset, const Notice& warn);

}  // namespace unet::data
