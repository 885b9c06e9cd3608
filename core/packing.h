// Structs as bytes, for the cache and for other ranks. Neither outlives a version, so this is no
// stored format.
#pragma once

#include <optional>
#include <string>

#include "core/json.h"

/// Makes a struct packable, in its own namespace.
#define UNET_PACKED NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& packed, const std::optional<T>& value) {
    if (value) packed = *value;
  }
  static void from_json(const json& packed, std::optional<T>& value) {
    value = packed.is_null() ? std::nullopt : std::optional(packed.get<T>());
  }
};

namespace unet {

template <class T>
std::string to_packed(const T& value) {
  return dump_cbor(Json(value));
}

template <class T>
T from_packed(const std::string& bytes) {
  return parse_cbor(bytes).get<T>();
}

}  // namespace unet
