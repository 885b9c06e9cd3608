#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "nn/layers/parameter_store.h"

namespace unet {

/// A tensor on the host, laid out as PyTorch has it.
struct HostTensor {
  std::string name;
  std::vector<int64_t> dims;
  std::vector<float> values;
  bool is_counter = false;  ///< One number, which files hold as int64.
};

/// What a safetensors file holds.
struct StateDict {
  std::vector<HostTensor> tensors;  ///< In the file's order.
  std::map<std::string, std::string> metadata;
  std::string source;  ///< What messages call it: the file that it was read from.

  bool contains(const std::string& name) const;
  /// Throws InputError if there is none.
  const HostTensor& at(const std::string& name) const;
};

/// Gives every parameter its initial values: a function of the seed and its name, and so the same
/// on every rank.
void initialize(const ParameterStore& store, uint64_t seed);

/// Waits for the device. Throws Error if a value is NaN or infinite.
StateDict state_dict(const ParameterStore& store);

/// Strictly: throws InputError if a tensor is missing, left over, of another shape or not finite.
void load_state_dict(const ParameterStore& store, const StateDict& state);

/// A safetensors file, or the state dict in a file from torch.save, of which nothing is run.
StateDict load_weights(const std::filesystem::path& path);

/// The file appears whole or not at all.
void save_safetensors(const std::filesystem::path& path, const StateDict& state);

}  // namespace unet
