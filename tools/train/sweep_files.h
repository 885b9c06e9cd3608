#pragma once

#include <filesystem>
#include "nn/train/rate_sweep.h"

namespace unet::tools {

/// Writes lr_find.csv and the plot, lr_find.html, and prints the suggestion.
void present_sweep(const Sweep& sweep, const std::filesystem::path& folder);

}  // namespace unet::tools
