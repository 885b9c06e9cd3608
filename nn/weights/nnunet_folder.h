// nnU-Net's results folders: plans.json, dataset.json, and a checkpoint in each of fold_0, fold_1
// and so on. Nothing in a checkpoint is run.
#pragma once

#include <filesystem>
#include <memory>

#include "nn/weights/safetensors.h"

namespace unet {

/// Whether it is such a folder, one of its folds, a checkpoint in that, or the data set's folder
/// above.
bool names_nnunet_results(const std::filesystem::path& path);

/// As open_model(). nnU-Net's results also become one model in memory, which is the mean of the
/// folds that the path has. Throws InputError for a cascade, or a network that libunet lacks.
std::unique_ptr<SafetensorsReader> open_any_model(const std::filesystem::path& path);

/// A fold for each of the model's members. Throws InputError unless it is a model of volumes, or if
/// the folder holds anything.
void save_nnunet_folder(const std::filesystem::path& folder, const SafetensorsReader& model,
                        int64_t first_fold = 0);

}  // namespace unet
