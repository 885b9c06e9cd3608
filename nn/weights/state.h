#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "nn/layers/parameter_store.h"
#include "nn/weights/safetensors.h"

namespace unet {

// Moves a model's state between files and a device, under its parameters' names and without
// padding.

/// Starts the keys of what a checkpoint holds besides the model.
inline constexpr const char* kOptimizerPrefix = "optimizer.";

/// A stem's filter, [K, C, R, S], for another number of bands, by fastai's rule: one band gets the
/// sum, fewer get the first ones scaled up, and further ones start at zero. A filter of one band is
/// shared out evenly. By timm's rule, which `repeats`, further bands take the filter's in turn, and
/// all are scaled so that their sum stays about the same.
std::vector<float> with_bands(const std::vector<float>& filter, const std::vector<int64_t>& dims,
                              int64_t bands, bool repeats = false);

/// A file's values for a parameter, whose shape they have, but perhaps for a stem's bands. Throws
/// InputError if they are not finite.
std::vector<float> read_for(const Parameter& parameter, const SafetensorsReader& file,
                            const std::string& key);

/// Gives every parameter its initial values: from `file` if `keys` has it, and otherwise drawn, as
/// a function of the seed and its name. Throws InputError if the file's values are not finite.
void load_state(const ParameterStore& store, uint64_t seed, const SafetensorsReader* file = nullptr,
                const KeyMap& keys = {});

/// A file's tensor under another name, in the type that PyTorch expects.
TensorSource copy_of(const SafetensorsReader& file, const std::string& key, std::string name);

/// Weights that have become NaN or infinite.
class Diverged : public Error {
 public:
  using Error::Error;
};

/// Fills in a tensor's stored bytes, from the device or from a copy of it.
using ReadStored = std::function<void(const Tensor&, std::span<std::byte>)>;
void read_from_device(const Tensor& tensor, std::span<std::byte> bytes);

template <class T>
std::vector<T> stored_values(const Tensor& tensor, const ReadStored& read) {
  std::vector<T> values(tensor.view().bytes() / sizeof(T));
  read(tensor, std::as_writable_bytes(std::span(values)));
  return values;
}

/// Every parameter, to be read when it is written. Fetching throws Diverged if a value is not
/// finite, so that a diverged model never replaces a good one.
std::vector<TensorSource> state_sources(const ParameterStore& store,
                                        const ReadStored& read = read_from_device);

}  // namespace unet
