#pragma once

#include <string_view>

#include <optional>
#include "nn/models/network.h"
#include "nn/weights/safetensors.h"
#include "nn/weights/state.h"

namespace unet {

// Pairs a file's tensors with a model's parameters, from the header alone. Both throw InputError,
// naming the file and the tensor, if one is missing, left over or of another shape. Only the batch
// norms' counters may be missing. `architecture` names the model in those messages.

struct ModelMatch {
  KeyMap keys;
  /// If the file's last layer has another number of outputs, that number. The layer is not in
  /// `keys`.
  int64_t other_outputs = 0;
};

/// A whole network, with its own names.
ModelMatch match_model(const SafetensorsReader& file, const Network& model,
                       std::string_view architecture);

/// The encoder alone: torchvision's and timm's names, fastai's or smp's. The rest of the file is
/// passed over. Its stem may be for another number of bands.
KeyMap match_encoder(const SafetensorsReader& file, const Network& network,
                     std::string_view architecture);

/// Whether the file has the network's encoder under the hub's names.
bool holds_only_encoder(const SafetensorsReader& file, const Network& network);

/// The names that the hub's files have for the encoder's parameters, by the model's own.
KeyMap names_on_hub(const Network& network);

/// The bands that a whole network's file is for; nothing if it has no such stem.
std::optional<int64_t> bands_in(const SafetensorsReader& file, const Network& model);

/// The key under which the file would have a parameter. It is the name, but smp puts `model.` into
/// the names of a ResNet that it has taken from timm, as for "tu-resnet34".
std::string key_for(const SafetensorsReader& file, const std::string& name);

}  // namespace unet
