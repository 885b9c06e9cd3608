// The state of an optimiser or of the loss scale in a checkpoint: under kOptimizerPrefix, and
// without padding.
#pragma once

#include <vector>

#include "nn/optim/optimizer.h"
#include "nn/weights/state.h"

namespace unet {

/// Appends one tensor for each parameter, or one in all if the state is a single number.
void add_sources(const NamedTensor& state, const ParameterStore& store, const ReadStored& read,
                 std::vector<TensorSource>& sources);

/// Throws InputError if the file lacks any of those.
void read_into(const NamedTensor& state, const ParameterStore& store,
               const SafetensorsReader& file);

}  // namespace unet
