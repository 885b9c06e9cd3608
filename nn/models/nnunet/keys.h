#pragma once

#include <string>
#include <vector>

#include "core/volume/plans.h"

namespace unet {

/// The further keys under which nnU-Net's state dict repeats one of an NnUNet's parameters. Its
/// layers list their parts again as `all_modules`, and its decoder holds the encoder.
std::vector<std::string> alias_keys(const NnUNetOptions& options, const std::string& name);

}  // namespace unet
