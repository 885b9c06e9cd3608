#pragma once

#include <string_view>

#include <optional>
#include "nn/models/unet.h"
#include "nn/weights/safetensors.h"
#include "nn/weights/state.h"

namespace unet {

// Pairs a file's tensors with a model's parameters, from the header alone. Both throw InputError,
// naming the file and the tensor, if one is missing, left over or of another shape. Only the batch
// norms' counters may be missing. `architecture` is for those messages.

struct ModelMatch {
  KeyMap keys;
  /// If the file's last layer has another number of outputs, that number. The layer is not in
  /// `keys`.
  int64_t other_outputs = 0;
};

/// A whole U-Net, with fastai's names.
ModelMatch match_model(const SafetensorsReader& file, const UNet& model,
                       std::string_view architecture);

/// The encoder alone: torchvision's and timm's names, or fastai's. The rest of the file is passed
/// over. Its stem may be for another number of bands.
KeyMap match_encoder(const SafetensorsReader& file, const UNet& model,
                     std::string_view architecture);

/// What torchvision calls one of the model's parameters; nothing if it is not the encoder's.
std::optional<std::string> torchvision_name(const std::string& name);

}  // namespace unet
