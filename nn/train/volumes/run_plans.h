#pragma once

#include <string>

#include "core/notice.h"
#include "data/volumes/volume_dataset.h"
#include "nn/train/options.h"

namespace unet {

/// nnU-Net's plans for the data, or those of the model that is fine-tuned with the data's labels.
/// Either have the options' patch, batch and flips. Throws InputError if these do not go together.
VolumePlans plans_for_run(const TrainOptions& options, const data::VolumeDataset& dataset,
                          const Notice& warn);

/// As --size takes it: DxHxW, or in 2-D HxW.
std::string format_patch_size(const VolumePlans& plans);

}  // namespace unet
