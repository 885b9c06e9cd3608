// Where a run would go wrong for some class, and its scores would not show it.
#pragma once

#include "core/notice.h"
#include "nn/metrics/confusion.h"
#include "nn/train/run_config.h"

namespace unet {

/// Before training: of sides that flips would swap, and of classes that validation cannot score.
void warn_of_classes(const RunConfig& config, const Notice& warn);

/// After it, with the last validation.
void warn_of_unpredicted(const RunConfig& config, const ConfusionCounts& counts,
                         const Notice& warn);

}  // namespace unet
