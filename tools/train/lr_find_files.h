#pragma once

#include <filesystem>
#include "nn/train/lr_finder.h"

namespace unet::tools {

/// Writes lr_find.csv and the plot, lr_find.html, and prints the suggestion.
void present_lr_find(const LrFindResult& sweep, const std::filesystem::path& folder);

}  // namespace unet::tools
