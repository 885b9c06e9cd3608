// Between HostTensors and safetensors files. It is not public.
#pragma once

#include "nn/weights/safetensors.h"
#include "tools/cpp/state_dict.h"

namespace unet::tools {

/// Those whose keys start with `prefix`, without it.
StateDict read_tensors(const SafetensorsReader& file, const std::string& prefix = "");

/// They refer to `state`.
std::vector<TensorSource> sources_of(const StateDict& state, const std::string& prefix = "");

}  // namespace unet::tools
