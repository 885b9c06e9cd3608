#pragma once

#include <driver_types.h>

#include <stdexcept>
#include <string>

namespace unet::sim {

/// Something that a GPU would refuse or get wrong. The stand-ins turn it into an error status, for
/// which cudaGetErrorString gives the reason.
struct Refusal : std::runtime_error {
  Refusal(cudaError_t status, const std::string& reason)
      : std::runtime_error("simulator: " + reason), status(status) {}

  cudaError_t status;
};

}  // namespace unet::sim
