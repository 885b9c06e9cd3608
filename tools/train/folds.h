#pragma once

#include <filesystem>
#include <span>

#include "core/device_list.h"
#include "nn/train/observer.h"
#include "nn/train/options.h"

namespace unet::tools {

/// Once all folds have been trained in `folder`: prints each score's mean and spread, and writes
/// folds.csv, out_of_fold.csv and report.html. `last_epochs` has one for each fold.
void summarize_folds(const TrainOptions& run, const std::filesystem::path& folder, DeviceId device,
                     std::span<const EpochResult> last_epochs);

}  // namespace unet::tools
