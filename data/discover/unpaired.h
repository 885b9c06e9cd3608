#pragma once

#include "core/notice.h"
#include "data/dataset.h"

namespace unet::data {

// The data sets whose items are one file each. Both fill in `train`, and `valid` if that has a
// folder.

/// By labels.csv or by class folders, as docs/classify.md says. The classes become the codes.
void find_classified(const DataOptions& options, Dataset& dataset, const Notice& warn);

/// Good images, of which inputs are to be made.
void find_good_images(const DataOptions& options, Dataset& dataset);

}  // namespace unet::data
