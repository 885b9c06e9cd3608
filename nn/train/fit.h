#pragma once

#include <filesystem>

#include "nn/train/observer.h"
#include "nn/train/rank.h"

namespace unet {

/// Trains through all phases, and saves the model to `model_path` after each epoch. If the loss or
/// the gradients stop being finite, it throws Error with the step and leaves that file as it was.
void fit(Rank& rank, const Setup& setup, const std::filesystem::path& model_path,
         Observer& observer);

}  // namespace unet
