// Structs as bytes, for the cache and for other ranks. Neither outlives a version, so this is no
// stored format.
#pragma once

#include <string>

#include "core/json.h"

/// Makes a struct packable, in its own namespace.
#define UNET_PACKED NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE

namespace unet::data {

template <class T>
std::string to_packed(const T& value) {
  return dump_cbor(Json(value));
}

template <class T>
T from_packed(const std::string& bytes) {
  return parse_cbor(bytes).get<T>();
}

}  // namespace unet::data
