#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "nn/weights/pickle.h"

namespace unet {

/// A tensor in a pickle: the arguments that say where it lies.
struct PickledTensor {
  std::string_view name;
  const Pickle::Node* arguments;
};

/// The network's tensors in what torch.save has written: a state dict, or a checkpoint that holds
/// one. Throws InputError if there is none, or no telling which. `path` is for the advice.
std::vector<PickledTensor> find_state_dict(const Pickle& pickle, const std::filesystem::path& path);

}  // namespace unet
