#pragma once

#include <filesystem>
#include <vector>

#include "data/volumes/volume_dataset.h"
#include "nn/weights/model_file.h"
#include "tools/eval/eval_items.h"

namespace unet::tools {

/// The cases of a data set, found as the run that made `model` found its own. Throws InputError if
/// the set numbers its labels or channels in another way than the model.
data::VolumeDataset find_eval_cases(const data::DataOptions& data, const ModelInfo& model);

/// Those that belong to one part of the run that made `model`, which was read from `path`. Throws
/// InputError if there are none.
std::vector<data::VolumeCase> cases_in_part(const data::VolumeDataset& dataset,
                                            const data::DataOptions& data, Split split,
                                            const ModelInfo& model,
                                            const std::filesystem::path& path);

/// A case's mask, with 255 as training would have it. Throws InputError if it holds a number that
/// is none of `labels`.
LabelVolume read_truth(const data::VolumeCase& one, const Index3& size, const VolumeLabels& labels);

}  // namespace unet::tools
