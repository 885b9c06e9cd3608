#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "nn/weights/safetensors.h"

namespace unet {

/// `path`, or the model in that run's folder.
std::filesystem::path model_file(const std::filesystem::path& path);

/// Whether it has nnU-Net's plans.json, and no model of ours.
bool is_nnunet_folder(const std::filesystem::path& path);

/// The folders fold_0, fold_1 and so on that are in `path`, in order; none if it has a model of
/// its own. Throws InputError if one has no model.
std::vector<std::filesystem::path> fold_folders(const std::filesystem::path& path);

/// A model file, a run's folder, or a folder of folds. Those become one model in memory, which is
/// their mean. Throws InputError if they differ in more than their weights.
std::unique_ptr<SafetensorsReader> open_model(const std::filesystem::path& path);

}  // namespace unet
