#pragma once

#include <cudnn_graph.h>

#include <cstddef>
#include <cstring>
#include <map>
#include <vector>

#include "tests/sim/refusal.h"

namespace unet::sim {

/// What was set in a live cuDNN descriptor. cuDNN does not give all of it back, so it is noted on
/// the way in.
struct Noted {
  cudnnBackendDescriptorType_t type;
  std::map<cudnnBackendAttributeName_t, std::vector<std::byte>> attributes;
  cudnnBackendDescriptor_t source = nullptr;  ///< The descriptor that it was fetched from.

  template <class T>
  std::vector<T> all(cudnnBackendAttributeName_t name) const {
    const auto found = attributes.find(name);
    if (found == attributes.end()) {
      throw Refusal(cudaErrorInvalidValue,
                    "cuDNN attribute " + std::to_string(name) + " is not set");
    }
    std::vector<T> values(found->second.size() / sizeof(T));
    std::memcpy(values.data(), found->second.data(), found->second.size());
    return values;
  }

  template <class T>
  T one(cudnnBackendAttributeName_t name) const {
    return all<T>(name).at(0);
  }

  const Noted& linked(cudnnBackendAttributeName_t name) const;
};

/// Throws Refusal if the descriptor has been destroyed.
const Noted& noted(cudnnBackendDescriptor_t descriptor);

}  // namespace unet::sim
