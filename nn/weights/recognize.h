#pragma once

#include "nn/models/network.h"
#include "nn/weights/safetensors.h"

namespace unet {

/// The network whose state dict a file holds, as far as its names and shapes tell: not whether it
/// blurs, and a U-Net is taken to segment. Throws InputError if it is none of ours.
Network::Options recognize_network(const SafetensorsReader& file);

}  // namespace unet
