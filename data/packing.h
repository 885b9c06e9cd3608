// Structs as bytes, for the cache and for other ranks. Neither outlives a version, so this is no
// stored format.
#pragma once

#include <nlohmann/json.hpp>

#include <string>

/// Makes a struct packable, in its own namespace.
#define UNET_PACKED NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE

namespace unet::data {

/// As CBOR, which unlike JSON's text keeps infinities.
template <class T>
std::string to_packed(const T& value) {
  std::string bytes;
  nlohmann::json::to_cbor(nlohmann::json(value), bytes);
  return bytes;
}

template <class T>
T from_packed(const std::string& bytes) {
  return nlohmann::json::from_cbor(bytes).get<T>();
}

}  // namespace unet::data
