#pragma once

#include <filesystem>
#include <memory>
#include "nn/weights/safetensors.h"

namespace unet {

class PthContainer;

/// A safetensors file; or the state dict in a file from torch.save or fastai's learn.save, made
/// into one in memory. Nothing in that is run, and all besides the state dict is passed over.
/// Throws InputError, with the file's name; for a pickled Learner or module, with the line that
/// converts it.
std::unique_ptr<SafetensorsReader> open_weights(const std::filesystem::path& path);

/// The tensors of that state dict, to be fetched while the container lasts. Its InputErrors lack
/// the file's name.
std::vector<TensorSource> state_dict_in(const PthContainer& container, const InputFile& file);

}  // namespace unet
