#pragma once

#include "data/dataset.h"

namespace unet::data {

/// Gives a labelling the names, the order and the ignored classes of the run that is fine-tuned, as
/// far as they are of this data. Classes that the data lacks are kept, and new ones come last.
void inherit_classes(Dataset& dataset, const DataOptions& options, bool has_missing_masks);

}  // namespace unet::data
